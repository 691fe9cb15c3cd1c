# Debezium's change events for a table of messages, with or without Kafka Connect's schema envelope.
# A delete needs the whole old row (in PostgreSQL, REPLICA IDENTITY FULL), so the tombstone after it is not used.
value: not_null(value.payload, value)
filter: contains(['c', 'r', 'u', 'd'], value.op || '')
turn:
  user_id: (value.after || value.before).user_id
  event_id: (value.after || value.before).id
  op: (value.op == 'd' && 'delete') || (value.op == 'u' && 'edit') || 'add'
  content: value.after.content
  session_id: value.after.session_id
  role: value.after.role
  name: value.after.name
  speaker_id: value.after.speaker_id
  # An edit is dated by the database's commit, and a new row by its own column.
  timestamp: (value.op == 'u' && value.source.ts_ms) || value.after.created_at || value.source.ts_ms
