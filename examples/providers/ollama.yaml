schema: agedum-provider/v1
description: Ollama on this machine. Start it with OLLAMA_CONTEXT_LENGTH=65536 to match the window.
extends: llama-cpp
config:
  baseUrl: http://127.0.0.1:11434
  model: qwen3-coder
