# Install the bot with `npm install`, and set OPENAI_API_KEY. Then run `gate record`.
suite: cases.yaml
target:
  type: command
  command: node --import tsx serve.ts
  format: jsonl
  watch: [bot.ts]
  setup: npm install    # with a lockfile, `npm ci`
