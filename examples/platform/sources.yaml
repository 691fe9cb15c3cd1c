# Slack's message events, as the platform already has them on Kafka. A workspace is a tenant.
sources:
  # What is said in a channel becomes that channel's memory.
  - topic: slack.events
    mapping: slack
    turn:
      # A direct message belongs to the person who wrote it.
      user_id: (value.event.channel_type == 'im' && (value.event.user || value.event.previous_message.user)) || value.event.channel
