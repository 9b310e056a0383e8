schema: agedum-provider/v1
description: llama-server on this machine.
harness: claude
# Any value will do unless the server was started with --api-key.
secretEnv: LOCAL_API_KEY
config:
  baseUrl: http://127.0.0.1:8080
  upstreamApi: openai-completions
  model: local
  # Match the server's -c. Claude Code's own prompt and tools take about 12,500 tokens.
  maxContextTokens: 65536
  # Claude Code sets this much of the window aside; its default is too large for a small window.
  maxOutputTokens: 8192
  # Its grammar builder fails on these.
  openaiStripSchemaKeywords: [pattern, maxLength]
  disableTelemetry: true
  disableErrorReporting: true
