import { chmodSync, readdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript', exact: true })
const scriptAt = (path) => fileURLToPath(new URL(path, import.meta.url))

/** Puts a `code` first on the PATH that only notes its arguments. Returns the function that reads the latest. */
function fakeEditor(world) {
  const log = join(world.root, 'opened')
  writeFiles(world.root, { 'bin/code': `#!/bin/sh\necho "$@" > '${log}'\n`, opened: '' })
  chmodSync(join(world.root, 'bin/code'), 0o755)
  world.env.PATH = join(world.root, 'bin') + delimiter + world.env.PATH
  return () => readFileSync(log, 'utf8').trim().replace(world.project, '')
}

test('tools are drawn for what they are, and places in files open the editor', async ({ makeWorld, launch }) => {
  const turns = [
    {
      calls: [
        { name: 'grep', input: { pattern: 'retry' } },
        { name: 'read', input: { path: 'src/queue.ts' } },
        { name: 'bash', input: { command: String.raw`printf '\033[31mfailed\033[0m, \033[32mpassed\033[0m\n'` } },
      ],
    },
    call('edit', { path: 'src/queue.ts', old: 'give up', new: 'park it' }),
    call('mcp__tracker__change', { issue: 7, title: 'Retry\u202e' }),
    'See src/queue.ts:1, `src/queue.ts` and [gone.ts:4](gone.ts#L4), served at example.com:8080.',
  ]
  const world = await makeWorld({
    files: { 'src/queue.ts': 'try\nretry\ngive up\n' },
    script: ({ turn }) => turns[turn],
  })
  const server = [scriptAt('../extensions/stdio-server.mjs'), join(world.root, 'server.log')]
  world.writeConfig({
    permission: { bash: 'allow', edit: 'allow' },
    mcp: { tracker: { command: process.execPath, args: server } },
  })
  const opened = fakeEditor(world)
  const { page, say } = await launch(world)
  const transcript = transcriptOf(page)
  await say('Mend the queue')
  const approval = page.getByRole('group', { name: 'Approval from build' })
  await expect(approval).toContainText(String.raw`tracker › change {"issue":7,"title":"Retry\u{202E}"}`)
  await approval.getByRole('button', { name: 'Allow once' }).click()

  const reply = transcript.getByRole('paragraph').filter({ hasText: 'served at' })
  await expect(reply.getByRole('link')).toHaveText(['src/queue.ts:1', 'src/queue.ts', 'gone.ts:4'])
  for (const name of [/^grep/, /^bash/, /^tracker › change/]) await transcript.getByRole('button', { name }).click()
  const colourOf = (text) =>
    transcript.getByText(text, { exact: true }).evaluate((node) => getComputedStyle(node).color)
  expect(await colourOf('failed')).not.toBe(await colourOf('passed'))
  expect(world.server.requests.at(-1).text).toContain('failed, passed')
  await expectAccessible(page)

  const links = [
    [reply.getByRole('link').first(), 1],
    [transcript.getByRole('link', { name: 'src/queue.ts:2' }), 2],
    [transcript.getByRole('link', { name: 'src/queue.ts', exact: true }).first(), 3],
    [transcript.getByRole('button', { name: 'Open in the editor' }), 1],
  ]
  for (const [link, line] of links) {
    await link.click()
    await expect.poll(opened).toBe(`--goto /src/queue.ts:${line}`)
  }
  await reply.getByRole('link').last().click()
  await expect(page.getByText(/There is no file .*gone\.ts/).first()).toBeVisible()
})

test("the person answers a child's command and their own agent's, and their keys are not stored", async ({
  makeWorld,
  launch,
}) => {
  test.skip(!needs.sandbox)
  const command = `read -p 'Name? ' name; echo "\${#name} letters"`
  const world = await makeWorld({
    config: { mode: 'auto' },
    script({ first, turn, last }) {
      if (first.includes('Ask for a name')) return turn === 0 ? call('bash', { command }) : /\d+ letters/.exec(last)[0]
      return [call('subagent', { label: 'asker', task: 'Ask for a name' }), call('bash', { command }), last][turn]
    },
  })
  const { page, say } = await launch(world)
  await say('Set it up')
  await expect(transcriptOf(page)).toContainText('Its command asks: Name?')
  await page.getByRole('link', { name: 'Subagent asker', exact: true }).click()
  await page.getByRole('tab', { name: 'Process' }).click()
  await page.getByRole('textbox', { name: /^Terminal of read/ }).focus()
  await page.keyboard.type('heliotrope')
  await expect(page.getByRole('tabpanel')).toContainText('Name? heliotrope')
  await expectAccessible(page)
  await page.keyboard.press('Enter')
  await page.getByRole('button', { name: 'Exchanges with asker' }).click()
  await expect(page.getByRole('region', { name: 'Exchanges with asker' })).toContainText(
    /Task.*Ask for a name.*bash.*Reply.*10 letters/,
  )

  await page.getByRole('button', { name: 'Type a reply' }).click()
  await expect(transcriptOf(page).getByRole('textbox', { name: /^Terminal of read/ })).toBeFocused()
  await page.keyboard.type('heliotropes\n')
  await expect(transcriptOf(page).getByRole('paragraph').filter({ hasText: '11 letters' })).toBeVisible()
  expect(world.server.requests.filter(({ raw }) => raw.includes('heliotrope'))).toEqual([])
  const stores = readdirSync(world.home).filter((name) => name.startsWith('offshoot.db'))
  const stored = stores.map((name) => readFileSync(join(world.home, name), 'latin1')).join('')
  expect([stored.includes('11 letters'), stored.includes('heliotrope')]).toEqual([true, false])
})

test('a draft with a named file, a dropped file and an image outlasts the page and reaches the model', async ({
  makeWorld,
  launch,
}) => {
  const files = { '.gitignore': 'dist\n', 'src/worker.ts': '', 'docs/network.md': '', 'dist/worker.js': '' }
  const world = await makeWorld({ files })
  const { page } = await launch(world)
  const box = page.getByRole('textbox', { name: 'Message', exact: true })
  await page.getByRole('heading', { level: 1 }).evaluate(async (element) => {
    const canvas = new OffscreenCanvas(8, 8)
    canvas.getContext('2d')
    const dataTransfer = new DataTransfer()
    dataTransfer.items.add(new File([await canvas.convertToBlob()], 'shot.png', { type: 'image/png' }))
    dataTransfer.items.add(new File(['\ufeffcharged twice\r\n'], 'night.log'))
    dataTransfer.items.add(new File(['PK\0\0'], 'all.zip'))
    element.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }))
  })
  await expect(page.getByRole('alert')).toContainText('all.zip is neither text nor')
  await box.pressSequentially('Look at @WORK')
  await expect(page.getByRole('option')).toHaveText(['worker.tssrc/', 'network.mddocs/'])
  await expectAccessible(page)
  await box.press('Enter')

  await page.reload()
  await expect(page.getByRole('list', { name: 'Attachments' }).getByRole('listitem')).toHaveCount(2)
  await expect(box).toHaveValue('Look at @src/worker.ts ')
  await box.press('Enter')
  await expect(transcriptOf(page).getByRole('img', { name: 'Attachment 1' })).toBeVisible()
  await transcriptOf(page).getByRole('button', { name: 'Attached night.log' }).click()
  await expect(transcriptOf(page)).toContainText('charged twice')
  await expect.poll(() => world.server.requests[0]?.last).toMatch(/@src\/worker\.ts.*"night\.log">\ncharged twice/s)

  await page.getByRole('button', { name: 'Edit into a fork' }).click()
  await expect(page.getByRole('textbox', { name: 'Note' })).toHaveValue(/^Look at @src\/worker\.ts ?$/)
  await page.getByRole('textbox', { name: 'Note' }).fill('Look closer')
  await page.keyboard.press('Enter')
  await expect(page.getByRole('heading', { name: 'Look closer', exact: true })).toBeVisible()
  await expect(transcriptOf(page).getByRole('img', { name: 'Attachment 1' })).toBeVisible()
  await expect(transcriptOf(page).getByRole('button', { name: 'Attached night.log' })).toBeVisible()
})
