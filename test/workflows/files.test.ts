import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openApp } from '../support/engine'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { finish, SURVEY, step, submit, workflow } from './graph'

const YAML = 'name: Pair\nsteps:\n  - id: a\n    task: Look\n  - id: b\n    task: Sum up\n    needs: [a]\n'
const PAIR = {
  name: 'Pair',
  steps: [
    { id: 'a', task: 'Look' },
    { id: 'b', task: 'Sum up', needs: ['a'] },
  ],
}
const JSON_TEXT = JSON.stringify(PAIR, null, 2)

async function reader() {
  const { world, call } = await openApp()
  return (name, content) => {
    writeFiles(world.project, { [name]: content })
    return call('readWorkflow', { project: world.project, file: join(world.project, name) })
  }
}

test('files as people save them read like clean ones', async () => {
  const read = await reader()
  const files = {
    'windows.YML': `\uFEFF${YAML.replaceAll('\n', '\r\n')}`,
    'commented.yaml': `# Mine\n---\n${YAML.replace('[a]', 'a # just one')}...\n`,
    'blanks.yaml': `description:\n${YAML.replace('Look', 'Look\n    needs:\n    agent:')}`,
    'capitals.yaml': YAML.replace('steps', 'Steps').replaceAll('id:', 'ID:'),
    'Pair.yaml': YAML.replace('name: Pair\n', ''),
    'windows.JSON': `\uFEFF${JSON_TEXT.replaceAll('\n', '\r\n')}`,
    'commented.json': `// Mine\n${JSON_TEXT.replace('"Look"', '"Look", "needs": null,')}`,
    'schema.json': JSON.stringify({ $schema: './workflow.schema.json', ...PAIR }),
    'Pair.json': JSON.stringify(PAIR.steps),
  }
  for (const [name, content] of Object.entries(files))
    expect.soft(await read(name, content).catch(String), name).toEqual(PAIR)
  expect((await read('numbers.yaml', YAML.replace('id: a', 'id: 1').replace('[a]', '1'))).steps[1].needs).toEqual(['1'])
})

test('a fault in a file is refused with its line and its step', async () => {
  const read = await reader()
  const cases = [
    ['a.yaml', YAML.replace('[a]', '[x]'), /a\.yaml:5: Step "b" needs "x"/],
    ['a.yaml', YAML.replace('id: b', 'id: a'), /:5: Step "a" is a duplicate/],
    ['a.yaml', YAML.replace('Look', 'Look\n    needs: b'), /:3: Step "a" is in a cycle/],
    ['a.yaml', `${YAML}    agent: nobody\n`, /:5: Step "b".*nobody/],
    ['a.yaml', YAML.replace('needs', 'depends'), /:7: Step "b".*"depends".*needs/],
    ['a.yaml', YAML.replace('    task: Sum up\n', ''), /:5: Step "b".*task/],
    ['a.yaml', YAML.replace('id: b', 'id: 1.5'), /:5: .*without "\."/],
    ['a.yaml', YAML.replace('Sum up', '{{input}}'), /:6: Step "b".*quotes/],
    ['a.yaml', YAML.replace('Sum up', 'Note: sum up'), /:6: This is not valid YAML/],
    ['a.yaml', YAML.replace('Sum up', '*missing'), /a\.yaml:\d: This is not valid YAML.*missing/],
    ['a.yaml', '', /:1: .*steps/],
    ['a.yaml', Buffer.from(`\uFEFF${YAML}`, 'utf16le'), /UTF-8/],
    ['a.yaml', '#'.repeat(2_000_001), /too large/],
    ['a.json', JSON_TEXT.replace('"Look"', 'Look'), /:6: This is not valid JSON/],
    ['a.json', JSON_TEXT.replace('"id": "b"', '"id": "a"'), /:8: Step "a" is a duplicate/],
    ['a.json', JSON.stringify([step('a'), step('b', ['x'])], null, 2), /:7: Step "b" needs "x"/],
  ]
  for (const [name, content, message] of cases) expect.soft(await read(name, content).catch(String)).toMatch(message)
})

test('the agent starts a saved workflow by name with its input, and a broken or untrusted file hides no other', async () => {
  const start = (name, input?) => call('workflow', { name, input })
  const { sent, outcome } = await finish(
    {
      go: [
        start('LOOK', 'the $& parser'),
        start('plain', 'the lexer'),
        start('look'),
        start('broken'),
        start('theirs'),
      ],
    },
    {
      files: { '.offshoot/workflows/theirs.yaml': YAML.replace('Pair', 'theirs') },
      prepare: ({ home }) =>
        writeFiles(home, {
          'workflows/look.yaml':
            'description: Looks around\ninput: A part\nsteps: [{id: a, task: "a\\nSee {{input}}."}]',
          'workflows/plain.json': JSON.stringify({ steps: [step('b'), step('c', ['b'])] }),
          'workflows/broken.yaml': 'steps: [',
        }),
    },
  )
  expect(sent('go').raw).toContain('look (Looks around)')
  expect(sent('a').first).toContain('See the $& parser.')
  expect(sent('b').first).toContain('Input: the lexer')
  expect(outcome(2).text).toContain('needs an input: A part')
  expect(outcome(3).text).toContain('broken.yaml:1')
  expect(outcome(4).text).toContain('There is no workflow "theirs"')
})

test('a workflow saved as a file runs again, and is not overwritten unasked', async () => {
  const steps = [SURVEY, step('a', [], { task: 'a\n{{item}}: "yes" # no', forEach: 'survey.list' }), step('b', ['a'])]
  const app = await finish({
    go: [call('subagent', { task: 'c' }), workflow([...steps, step('d', [], { reports: ['s1'] })])],
    survey: [submit({ list: ['x'] })],
  })
  const [run, { project, home }] = [await app.flow(), app.world]
  const file = await app.call('saveWorkflow', { run, name: '../My flow' })
  expect(file).toBe(join(home, 'workflows', 'my-flow.yaml'))
  const saved = readFileSync(file, 'utf8')
  await expect(app.call('saveWorkflow', { run, name: 'my flow' })).rejects.toThrow('already exists')
  expect(readFileSync(file, 'utf8')).toBe(saved)

  const again = await app.call('readWorkflow', { project, file: 'my-flow' })
  expect(again.steps).toEqual([...steps, step('d')])
  const { conversation } = await app.call('startWorkflow', { project, workflow: again })
  expect((await app.ended(conversation)).runs.map(({ status }) => status)).toEqual(Array(6).fill('completed'))
  await app.call('send', { run: conversation, text: 'e' })
  await app.ended(conversation)
  expect(app.sent('e').text).toContain('b done')
})
