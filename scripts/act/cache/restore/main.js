const cache = require("@actions/cache");
const core = require("@actions/core");

const key = core.getInput("key", { required: true });
const paths = core.getMultilineInput("path", { required: true });
cache.restoreCache(paths, key, core.getMultilineInput("restore-keys")).then((found) => {
  core.info(found ? `restored ${found}` : `nothing to restore for ${key}`);
  // Keys have no case.
  core.setOutput("cache-hit", found?.toLowerCase() === key.toLowerCase());
});
