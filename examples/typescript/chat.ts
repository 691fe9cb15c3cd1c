// Stores two turns, and gets a context that joins a user's memory with their team's.
//
//     (cd ../../clients/typescript && npm install) && npm install && npm start

import { Memstream, MemstreamError } from "memstream-client";

const memory = new Memstream({ url: process.env.MEMSTREAM_URL, apiKey: process.env.MEMSTREAM_API_KEY });

await memory.publish({
  wait: "searchable",
  turns: [
    { user_id: "u-1", session_id: "monday", content: "I am allergic to peanuts." },
    {
      user_id: "team-7",
      session_id: "lunch",
      speaker_id: "u-2",
      content: "Team lunch is at the Thai place on Friday.",
    },
  ],
});

const context = await memory.context({ user_id: "u-1", shared: ["team-7"], query: "Where is the team lunch?" });
console.log(context.text);

for await (const turn of memory.iterTurns({ user_id: "u-1", limit: 1 })) {
  console.log(`${turn.role}: ${turn.text}`);
}

try {
  await memory.getMemory({ user_id: "u-1", id: "no-such-memory" });
} catch (error) {
  if (!(error instanceof MemstreamError)) throw error;
  console.log(`${error.status}: ${error.message}`);
}
