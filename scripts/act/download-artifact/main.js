const artifact = require("@actions/artifact").default;
const core = require("@actions/core");

artifact
  .getArtifact(core.getInput("name", { required: true }))
  .then((found) => artifact.downloadArtifact(found.artifact.id));
