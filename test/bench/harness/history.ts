const VOCABULARY = 20_000
const COMMON = 'the a of to and in that it is for with retry queue handler request store test returns error file'.split(
  ' ',
)

const spelled = (number) => (number ? String.fromCharCode(97 + (number % 26)) + spelled(Math.floor(number / 26)) : '')

/** Writes the same made-up histories every time. Words follow a long-tailed frequency, as in real text. */
export function historyWriter() {
  let state = 1
  let calls = 0
  const random = () => {
    state = (state * 48_271) % 2_147_483_647
    return state / 2_147_483_647
  }
  const word = () => {
    const rank = Math.floor(VOCABULARY ** random()) - 1
    return COMMON[rank] ?? spelled(rank * 7919)
  }
  const words = (about) => Array.from({ length: Math.ceil(about * (0.5 + random())) }, word).join(' ')
  const reply = (...blocks) => ({
    role: 'assistant',
    blocks,
    stop: 'end',
    model: 'local/m',
    api: 'anthropic-messages',
    usage: { input: 200, output: 150, cacheRead: 9000, cacheWrite: 400 },
    costUsd: 0.007,
  })

  function toolUse() {
    const [id, path] = [`seed_${++calls}`, `src/${word()}/${word()}.ts`]
    const text = Array.from({ length: 12 }, (_, line) => `${line + 1}\t${words(9)}`).join('\n')
    return [
      reply({ type: 'text', text: words(12) }, { type: 'call', id, name: 'read', input: { path } }),
      { role: 'result', callId: id, tool: 'read', text, details: { summary: '12 lines' } },
    ]
  }

  /** Ten messages: a question, four reads, and an answer in Markdown. */
  function exchange(source, ending) {
    const answer = `${words(40)}.\n\n- **${word()}**: ${words(10)}\n- \`${word()}\`: ${words(10)}\n\n${ending}`
    return [
      { role: 'user', source, text: words(25) },
      ...Array.from({ length: 4 }, toolUse).flat(),
      reply({ type: 'text', text: answer }),
    ]
  }

  return {
    words,
    /** `length` is a multiple of ten. The last message ends with `ending`. */
    messages: (length, { source = 'person', ending = '' } = {}) =>
      Array.from({ length: length / 10 }, (_, index) =>
        exchange(source, index === length / 10 - 1 ? ending : ''),
      ).flat(),
  }
}
