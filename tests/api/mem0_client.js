// Calls the mem0 face at the URL in its argument with mem0's own TypeScript client, and prints what it got.
process.env.MEM0_TELEMETRY = "false";
const { MemoryClient } = require("mem0ai");

async function main() {
  const client = new MemoryClient({ apiKey: "key", host: process.argv[2] });
  const said = (content) => [{ role: "user", content }];
  const added = await client.add(said("I live in Oslo."), { userId: "a", source: "chat" });
  await client.add(said("I like tea."), { userId: "b" });
  await client.add(said("I have a dog."), { userId: "c" });
  const filters = { user_id: "a" };
  const found = await client.search("Where do I live?", { filters, topK: 1, source: "chat" });
  const id = added.results[0].id;
  await client.update(id, { text: "I live in Busan." });
  const seen = {
    found: found.results.map((each) => each.memory),
    listed: (await client.getAll({ filters, page: 1, pageSize: 10 })).results.map((each) => each.memory),
    history: (await client.history(id)).map((each) => each.event),
    pages: [await client.users({ page: 1, pageSize: 2 }), await client.users({ page: 2, pageSize: 2 })].map((page) => [
      page.results.map((each) => each.name),
      Boolean(page.next),
    ]),
  };
  await client.delete(id);
  await client.deleteAll({ userId: "b" });
  await client.deleteUsers({ userId: "c" });
  console.log(JSON.stringify({ ...seen, left: (await client.users({ page: 1 })).count }));
}

main();
