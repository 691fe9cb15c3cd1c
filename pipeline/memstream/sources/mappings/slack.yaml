# Message events of Slack's Events API, with their envelope. Each channel is a room, and each thread a session.
filter: >-
  value.event.type == 'message' && contains(
    ['', 'bot_message', 'thread_broadcast', 'file_share', 'me_message', 'message_changed', 'message_deleted'],
    value.event.subtype || '')
  && value.event.message.subtype != 'message_replied'
  && !(value.event.subtype == 'message_changed' && value.event.message.text == value.event.previous_message.text
       && value.event.message.subtype != 'tombstone')
turn:
  tenant: value.team_id
  user_id: value.event.channel
  # A message's `ts` is unique only within its channel.
  event_id: join(':', [value.event.channel, value.event.deleted_ts || value.event.message.ts || value.event.ts])
  # Deleting a message that has replies changes it into one of the subtype `tombstone`.
  op: >-
    ((value.event.subtype == 'message_deleted' || value.event.message.subtype == 'tombstone') && 'delete')
    || (value.event.subtype == 'message_changed' && 'edit') || 'add'
  content: not_null(value.event.message.text, value.event.text, '')
  session_id: value.event.message.thread_ts || value.event.thread_ts || value.event.channel
  role: ((value.event.message.bot_id || value.event.bot_id) && 'assistant') || 'user'
  speaker_id: value.event.message.user || value.event.user || value.event.message.bot_id || value.event.bot_id
  name: >-
    value.event.message.user_profile.real_name || value.event.user_profile.real_name
    || value.event.message.username || value.event.username
  timestamp: value.event.message.edited.ts || value.event.ts
