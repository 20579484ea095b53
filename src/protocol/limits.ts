/** The most text that one tool call hands to the model. */
export const MAX_RESULT_BYTES = 50_000

/** OpenAI's APIs refuse a request with more. */
export const OPENAI_MAX_TOOLS = 128

/** Tested before anything walks a value from a model, since a deep one would overflow the stack. */
export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1))
}

export const MAX_ATTEMPTS = 100
/** The ways to pick among attempts. */
export const PICKS = ['judge', 'first', 'person'] as const
