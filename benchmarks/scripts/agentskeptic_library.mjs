// Checks files of events through agentskeptic's library, as its README shows, in one process.
// Usage: node agentskeptic_library.mjs LIBRARY DATABASE EVENTS...
import { readFileSync } from "node:fs";

const [library, databaseUrl, ...files] = process.argv.slice(2);
const { AgentSkeptic } = await import(library);
const skeptic = new AgentSkeptic({ registryPath: "tools.json", databaseUrl });
for (const file of files) {
  const observations = readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
  console.log(JSON.stringify(await skeptic.check({ workflowId: "night", observations })));
}
