import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { fillCommands } from '../../src/engine/features/workflows/shell-words'
import { call } from '../support/model-server'
import { scene } from '../worktrees/scene'

const AWKWARD = `a  'b' "c" $(echo d) \`echo e\`; * \\ {{item}}\n# f`

test('a value stays literal wherever it stands in a command, or the command is refused', () => {
  const fill = (run) => fillCommands({ run }, /\{\{input\}\}/g, () => AWKWARD).run
  for (const line of [
    'printf %s {{input}}',
    'printf %s "{{input}}"',
    "printf %s '{{input}}'",
    'printf %s "$(printf %s "{{input}}")"',
    "# it's {{input}}\nprintf %s {{input}}",
    ': \\" \\ #"\n"; printf %s {{input}}',
    'value={{input}}; cat <<E\n$value\nE',
  ])
    expect(execFileSync('bash', ['-c', fill(line)], { encoding: 'utf8' }).trimEnd(), line).toBe(AWKWARD)
  for (const line of ['cat <<E\n{{input}}\nE', 'echo `echo {{input}}`', 'echo "$(( {{input}} ))"'])
    expect(() => fill(line)).toThrow('cannot be quoted safely')
})

test('command steps use no model, report their output, and hold back what needs a failed one', async () => {
  let read = ''
  const steps = [
    { id: 'say', run: 'printf %s {{input}} > input.txt; echo said-it' },
    { id: 'list', task: '#list', needs: ['say'], outputSchema: { type: 'object' } },
    { id: 'each', forEach: 'list.names', run: 'printf %s "{{item}}" > item.txt' },
    { id: 'broken', run: 'echo no good; exit 3' },
    { id: 'after', run: 'true', needs: ['broken'] },
  ]
  const app = await scene(
    {
      go: [
        call('workflow', { steps: [{ id: 'a', run: 'true', model: 'other' }] }),
        call('workflow', { steps: [steps[3], { id: 'b', task: '#list', check: 'rm a.txt', needs: ['broken'] }] }),
        call('workflow', { steps, input: AWKWARD }),
      ],
      list: [
        ({ first }) => {
          read = first
          return call('submit', { result: { names: [AWKWARD] } })
        },
      ],
    },
    { repository: false, config: { permission: { bash: { 'rm a.txt': 'deny' } } } },
  )
  const { key } = await app.go()
  const [extra, denied, { text }] = await app.results(key)
  expect(extra.text).toContain('takes no model')
  expect(denied.text).toContain('The check `rm a.txt` cannot run')
  expect([app.world.read('input.txt'), app.world.read('item.txt')]).toEqual([AWKWARD, AWKWARD])
  expect(read).toContain('said-it')
  expect(text).toMatch(/broken: failed.*exit 3.*after: held.*no good/s)
  expect(app.world.server.requests).toHaveLength(5)
})

test('placeholders in the input or in an item stay text', async () => {
  const [input, item] = ['{{item}} {{\\item}} {{ item.no }} {{input}}', '{{input}} {{item}} {{\\item}}']
  const steps = [
    { id: 'list', task: '#list', outputSchema: { type: 'object', properties: { names: { type: 'array' } } } },
    { id: 'each', forEach: 'list.names', task: '#each <{{input}}> <{{item}}>' },
  ]
  const app = await scene(
    { go: [call('workflow', { steps, input })], list: [call('submit', { result: { names: [item] } })], each: [] },
    { repository: false },
  )
  expect((await app.go()).runs.at(-1).task).toContain(`<${input}> <${item}>`)
})
