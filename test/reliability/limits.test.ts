import { readFileSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { stage } from '../delegation/stage'
import { cli, cliJson, testWorld } from '../support/cli'
import { openApp } from '../support/engine'
import { needs } from '../support/needs'
import { writeFiles } from '../support/world'
import { hostsOf } from './processes'

/** It takes no room on the disk, and more than any heap has if it is read. */
function hugeFile(folder, name) {
  writeFiles(folder, { [name]: '' })
  truncateSync(join(folder, name), 5e9)
  return join(folder, name)
}

const nested = (levels) => `${'{"items":'.repeat(levels)}{}${'}'.repeat(levels)}`

test('a message or attachment past its limit is refused, and nothing is stored', async () => {
  const app = await openApp()
  const image = (length) => ({ mediaType: 'image/png', data: 'A'.repeat(length) })
  await expect(app.start('x'.repeat(2_000_001))).rejects.toThrow('at most 2,000,000 characters')
  await expect(app.start('Look', { images: [image(7_000_004)] })).rejects.toThrow('at most 5 MB')
  await expect(app.start('Look', { images: Array(21).fill(image(4)) })).rejects.toThrow('at most 20 images')
  expect((await app.call('overview', {})).conversations).toEqual([])
})

test('a huge config, agent file or import is refused unread', async () => {
  const world = await testWorld()
  const refused = (text) => ({ code: 2, stderr: expect.stringContaining(text) })
  expect(await cli(world, ['import', hugeFile(world.project, 'export.json')])).toMatchObject(refused('200 MB'))
  hugeFile(world.home, 'agents/huge.md')
  const agent = (await cliJson(world, 'agents')).find(({ name }) => name === 'huge')
  expect(agent.warnings.join()).toContain('512 KB')
  hugeFile(world.home, 'config.json')
  expect(await cli(world, ['run', 'go'])).toMatchObject(refused('1 MB'))
})

test('arguments and schemas past their limits go back to the model, which can go on', async () => {
  const app = await stage({ config: { mode: 'full' } })
  const resultOf = async (name, rawInput) => {
    await app.lead.reply({ calls: [{ name, rawInput }], usage: { output: 10 } })
    return (await app.lead.asked()).results[0].text
  }
  const write = (length) => resultOf('write', JSON.stringify({ path: 'big', content: 'x'.repeat(length) }))
  const delegate = (schema) => resultOf('subagent', `{"task":"say hi","outputSchema":${schema}}`)
  expect(await write(1_000_000)).toContain('at most 1,000,000 characters')
  expect(await delegate(nested(20_000))).toContain('100 levels')
  expect(await delegate(nested(65))).toContain('at most 64 levels')
  expect(await delegate(JSON.stringify({ description: 'x'.repeat(64_000) }))).toMatch(/at most 64,?000 characters/)
  expect((await app.tree(app.root)).runs).toHaveLength(1)
})

test('a reply that never ends fails its run', async () => {
  async function* endless() {
    for (let sent = 0; sent < 100; sent++) yield 'word '.repeat(20_000)
    await new Promise(() => {})
  }
  const app = await stage({ parts: { go: () => ({ text: endless() }) } })
  expect((await app.reaches('s0', 'failed')).reason).toContain('4,000,000 characters')
})

test('a response that is one huge line fails its run, and is not asked for again @slow', async () => {
  const app = await stage({ parts: { go: { text: 'x'.repeat(25_000_000) } } })
  expect((await app.reaches('s0', 'failed')).reason).toContain('far too large')
  expect(app.server.requests).toHaveLength(1)
})

test.runIf(needs.proc)(
  'a command that prints 200 MB gives a short result, and its host stays small @slow',
  async () => {
    const app = await stage({ config: { mode: 'full' } })
    await app.lead.asked()
    const { text } = await app.lead.use('bash', { command: 'head -c 200000000 /dev/zero | tr "\\0" x; echo; echo end' })
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(50_000)
    expect(text).toMatch(/left out.*end/s)
    const [{ pid }] = hostsOf(app.world)
    const peakKb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])
    // The 8 MB that are kept go to the engine and back, to be redacted.
    expect(peakKb).toBeLessThan(290_000)
  },
)
