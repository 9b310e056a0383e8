// Makes one Vercel AI SDK call and prints its outcome as JSON: node vercel.mjs CALL BASE_URL KEY MODEL

import { createAnthropic } from "@ai-sdk/anthropic";
import { generateObject, generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [call, baseURL, apiKey, modelId] = process.argv.slice(2);
const model = createAnthropic({ baseURL, apiKey })(modelId);
const asked = { model, system: "Be brief.", prompt: "hello", maxRetries: 0 };

const weather = tool({
  description: "The weather in a city.",
  inputSchema: z.object({ city: z.string(), unit: z.enum(["C", "F"]).default("C") }),
  execute: async ({ city, unit }) => `20 ${unit} in ${city}`,
});

const calls = {
  async generateText() {
    const { text, finishReason, usage } = await generateText({ ...asked, temperature: 0.5 });
    return { text, finishReason, tokens: [usage.inputTokens, usage.outputTokens] };
  },

  async streamText() {
    const result = streamText({ ...asked, tools: { weather }, stopWhen: stepCountIs(3) });
    const pieces = [];
    for await (const piece of result.textStream) pieces.push(piece);
    return { pieces, finishReason: await result.finishReason };
  },

  async generateObject() {
    const schema = z.object({ name: z.string(), people: z.number() });
    return (await generateObject({ ...asked, schema })).object;
  },
};

process.stdout.write(JSON.stringify(await calls[call]()));
