/**
 * The providers under test, each with a cheap model that thinks. `address` is without the API's version. `renews` says that
 * Offshoot renews prompt caches there. OpenRouter has a row for each of the two APIs that it is spoken to in.
 */
// biome-ignore format: one line for each
export const PROVIDERS = [
  { name: 'anthropic', id: 'anthropic', variable: 'ANTHROPIC_API_KEY', model: 'claude-haiku-5-5', address: 'https://api.anthropic.com', renews: true },
  { name: 'openai', id: 'openai', variable: 'OPENAI_API_KEY', model: 'gpt-6-luna', address: 'https://api.openai.com' },
  { name: 'google', id: 'google', variable: 'GEMINI_API_KEY', model: 'gemini-flash-lite-latest', address: 'https://generativelanguage.googleapis.com' },
  { name: 'openrouter_messages', id: 'openrouter', variable: 'OPENROUTER_API_KEY', model: 'anthropic/claude-haiku-5.5', address: 'https://openrouter.ai/api' },
  { name: 'openrouter_chat', id: 'openrouter', variable: 'OPENROUTER_API_KEY', model: 'openai/gpt-6-luna', address: 'https://openrouter.ai/api' },
]
