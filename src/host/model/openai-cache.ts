interface Part {
  type: string
  text?: string
  prompt_cache_breakpoint?: { mode: 'explicit' }
}

interface Item {
  role?: string
  type?: string
  content?: string | Part[]
  output?: string | Part[]
}

export interface OpenAiPayload {
  model: string
  input?: Item[]
  messages?: Item[]
}

/** Earlier models refuse the field. */
const TAKES_BREAKPOINTS = /(^|\/)gpt-(5\.([6-9]|\d\d)|[6-9])/

const isResult = ({ role, type }: Item) => role === 'tool' || type === 'function_call_output'

/**
 * From GPT-5.6 on, a cache entry ends only at a breakpoint, and OpenAI sets just one, at the end. Siblings share the system
 * prompt, and forks the results before their own note, so those are marked too.
 */
export function addOpenAiBreakpoints({ model, input, messages }: OpenAiPayload): void {
  if (!TAKES_BREAKPOINTS.test(model)) return
  const items = input ?? messages ?? []
  const system = items.find(({ role }) => role === 'system' || role === 'developer')
  const lastResult = items.findLast(isResult)
  // All results take the form that can carry a mark, so that the prefix stays the same when the mark moves on.
  for (const item of items.filter((item) => item === system || isResult(item))) {
    const field = item.role ? 'content' : 'output'
    const given = item[field] ?? []
    const parts: Part[] = typeof given === 'string' ? [{ type: input ? 'input_text' : 'text', text: given }] : given
    item[field] = parts
    const last = parts.at(-1)
    if (last && (item === system || item === lastResult)) last.prompt_cache_breakpoint = { mode: 'explicit' }
  }
}
