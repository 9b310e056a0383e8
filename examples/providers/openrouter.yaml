schema: agedum-provider/v1
description: Any model on OpenRouter, through Chat Completions.
harness: claude
secretEnv: OPENROUTER_API_KEY
config:
  baseUrl: https://openrouter.ai/api/v1
  upstreamApi: openai-completions
  # Choose a model that can call tools, and give its context window.
  model: qwen/qwen3-coder
  maxContextTokens: 262144
