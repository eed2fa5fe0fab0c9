const path = require("node:path");
const artifact = require("@actions/artifact").default;
const core = require("@actions/core");

const name = core.getInput("name", { required: true });
const files = core.getMultilineInput("path", { required: true }).map((file) => path.resolve(file));
artifact
  .uploadArtifact(name, files, path.dirname(files[0]))
  .then(() => core.info(`uploaded ${name}: ${files.map((file) => path.basename(file)).join(" ")}`));
