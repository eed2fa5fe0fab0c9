const cache = require("@actions/cache");
const core = require("@actions/core");

const key = core.getInput("key", { required: true });
cache
  .saveCache(core.getMultilineInput("path", { required: true }), key)
  .then((id) => (id === -1 ? core.warning(`could not save ${key}`) : core.info(`saved ${key}`)));
