// Answers the gate: a line of JSON in, a line of JSON out.
import { createInterface } from "node:readline";
import { answer } from "./bot.js";

for await (const line of createInterface({ input: process.stdin })) {
  const { text, steps, finishReason, totalUsage } = await answer(JSON.parse(line).messages);
  const tool_calls = steps
    .flatMap((step) => step.toolCalls)
    .map((call) => ({ name: call.toolName, arguments: call.input }));
  const usage = { input_tokens: totalUsage.inputTokens, output_tokens: totalUsage.outputTokens };
  const finish_reason = finishReason.replace("-", "_");
  console.log(JSON.stringify({ text, tool_calls, finish_reason, usage }));
}
