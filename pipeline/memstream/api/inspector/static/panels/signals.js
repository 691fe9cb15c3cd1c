// What each of the ranker's signals measures. A share can be negative, or borrowed from another result, so a name here
// must claim nothing about the result that it is shown beside.

const SIGNALS = {
  meaning: "Meaning",
  meaning_before: "Meaning of the turn before",
  meaning_of_reply: "Meaning of the reply",
  meaning_of_session: "Meaning of the session",
  meaning_of_question: "Meaning of the question before",
  continued_conversation: "Conversation that may be continued",
  statement: "Meaning of statements",
  lasting: "Lasting tastes and constraints",
  any_lasting: "Presence of lasting statements",
  keywords: "Keywords",
  keywords_only_here: "Keywords that no other result has together",
  keywords_covered_by_session: "Keyword coverage of the session",
  keywords_in_question_before: "Keywords of the question before",
  keywords_nearby: "Keywords nearby",
  keywords_two_before: "Keywords two turns before",
  new_words: "Novelty of words",
  like_before: "Likeness to the turn before",
  opens_session: "Place in the session",
  many_passages: "Length",
  asks_another_speaker: "Questions to other speakers",
  speaker_named: "Speaker's name",
  said_in_period: "Date said",
  said_near_period: "Distance from the period",
  speaks_of_period: "Dates mentioned",
  when_and_has_time: "Time words, for “when”",
  how_many_and_has_number: "Numbers, for “how many”",
  who_or_where_and_has_name: "Names, for “who” or “where”",
  assistant: "Speaker's role",
  asked_of_assistant: "Role asked about",
  recency: "Recency",
  importance: "Importance",
  fact: "Weight of facts",
  summary: "Weight of summaries",
  reflection: "Weight of reflections",
  broad_and_summary: "Summaries, for a broad question",
  broad_and_overview: "Overview, for a broad question",
  graph_near_entity: "Distance in the graph",
  graph_triple: "Graph edges",
  linked: "Links",
  reranker: "Reranker",
  already_cited: "Adjustment for shared sources",
  planned: "Adjustment for planned searches",
  merged: "Adjustment for merged searches",
  outdated: "Adjustment for superseded facts",
  said_again: "Adjustment for repeats",
};

// The ranker weighs some signals a second time when the query is a request for help.
const FOR_REQUESTS = "request_and_";

/** A signal that is not known here is shown by the service's name for it. */
export function signalName(name) {
  const base = name.startsWith(FOR_REQUESTS) && SIGNALS[name.slice(FOR_REQUESTS.length)];
  return SIGNALS[name] ?? (base ? `${base}, for a request` : name);
}
