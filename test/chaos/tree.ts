import { call } from '../support/model-server'

/** A command leaves its name in a file each time it runs, and a helper behind that ignores hang-up and terminate. */
const mark = (name) => ({
  name: 'bash',
  input: { command: `trap '' HUP TERM; sleep 600 & echo ${name} >> marks; sleep 0.02; echo marked` },
})
const run = (...names) => ({ calls: names.map(mark) })
const job = (name) => ({ task: `Play <${name}>`, label: name })
const background = (...names) => ({ name: 'subagent', input: { tasks: names.map(job), mode: 'background' } })

/** What each run does, turn by turn. After that it answers. */
const PARTS = {
  lead: [
    {
      calls: [
        mark('lead-1'),
        background('late'),
        {
          name: 'subagent',
          input: {
            tasks: [
              { ...job('middle'), tools: ['bash', 'subagent'] },
              { ...job('forker'), check: 'sleep 0.1' },
            ],
          },
        },
        { name: 'subagent', input: { ...job('heir'), fork: true } },
      ],
    },
    call('workflow', {
      name: 'diamond',
      steps: [
        { id: 'top', task: 'Play <top>' },
        { id: 'left', task: 'Play <left>', needs: ['top'], check: 'sleep 0.1; test -f mended' },
        { id: 'right', task: 'Play <right>', needs: ['top'] },
        { id: 'bottom', task: 'Play <bottom>', needs: ['left', 'right'] },
      ],
    }),
    run('lead-2'),
  ],
  late: [call('ls'), run('late-1')],
  middle: [{ calls: [background('leaf'), { name: 'subagent', input: job('asker') }] }],
  leaf: [run('leaf-1', 'leaf-2')],
  asker: [run('asker-1')],
  forker: [call('fork', { note: 'Play <twin>' }), run('forker-1')],
  twin: [run('twin-1')],
  heir: [run('heir-1')],
  top: [run('top-1')],
  left: [call('ls')],
  right: [run('right-1')],
  bottom: [],
}

export const PROMPT = 'Play <lead>'
export const NAMES = Object.keys(PARTS)
export const COMMANDS = JSON.stringify(PARTS).match(/(?<=echo )\S+(?= >> marks)/g)

/** Who must read whose answer. */
export const READERS = {
  lead: ['late', 'middle', 'forker', 'twin', 'heir', 'bottom'],
  middle: ['leaf', 'asker'],
  left: ['top'],
  right: ['top'],
  bottom: ['left', 'right'],
}

/** Three places for eleven children, so that some are always queued. */
export const CONFIG = {
  permission: { bash: { '*': 'allow', 'echo asker*': 'ask' } },
  subagents: { maxRunning: 3 },
}

export const answerOf = (name) => `(${name} is done)`

/** A run's part is the last one that it was told to play, since a fork's history begins with its source's. */
export function partOf({ messages }) {
  const from = messages.findLastIndex(({ role, text }) => role === 'user' && /Play <\w+>/.test(text))
  const name = [...messages[from].text.matchAll(/Play <(\w+)>/g)].at(-1)[1]
  return { name, own: messages.slice(from) }
}

/** Depends on the history alone, so a request that is made again gets the same reply. */
export function script(request) {
  const { name, own } = partOf(request)
  const reply = PARTS[name][own.filter(({ calls }) => calls?.length).length]
  // Its check fails until it has been told so. A mending that was cut off is made again.
  const isTold = own.some(({ text }) => text?.includes('That was try'))
  if (isTold && !request.last.includes('is mended')) return call('bash', { command: 'touch mended; echo is mended' })
  return { ...(reply ?? { text: answerOf(name) }), split: 200 }
}
