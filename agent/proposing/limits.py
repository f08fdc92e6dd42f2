"""What one attempt may use. The model is told."""

STEPS = 15  # replies that read or run something
REPAIRS = 2  # times that a reply goes back; a crash goes back once
COMMAND_SECONDS = 300.0  # or twice an evaluation, where that is longer
STEP_SECONDS = 60.0  # or twice an evaluation. Only advice: without it, a sweep fills the limit
COMMANDS_AN_ATTEMPT = 6  # all of an attempt's commands may take as long as so many
COMMANDS_A_STEP = 20
STEP_OUTPUT = 24_000  # characters, shared among a step's commands
AGENT_SECONDS = 3600.0

LONGEST_ECHO = 100_000  # characters of a reply that later requests hold
LONGEST_CONVERSATION = 200_000  # characters after the first message, past which old ones are shortened
SHORTENED_OUTPUT = 2_000
LONGEST_NOTES = 8_000  # characters that a prompt holds, the latest first
