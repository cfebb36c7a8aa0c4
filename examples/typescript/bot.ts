// A bike shop's support bot, on the Vercel AI SDK.
import { openai } from "@ai-sdk/openai";
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { z } from "zod";

const SYSTEM = `You are the support assistant of a bike shop. Answer in one sentence.
Items can be returned within 45 days.
Shipping costs $4.
Look an order up before you say where it is.`;

const ORDERS: Record<string, string> = { "A-17": "left our depot today" };

const findOrder = tool({
  description: "Says where an order is.",
  inputSchema: z.object({ order: z.string() }),
  execute: async ({ order }) => ORDERS[order] ?? "is unknown",
});

export function answer(messages: ModelMessage[]) {
  return generateText({
    model: openai.chat("gpt-5.4-mini"),
    system: SYSTEM,
    messages,
    tools: { find_order: findOrder },
    stopWhen: stepCountIs(4),
  });
}
