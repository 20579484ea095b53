import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { parse } from 'jsonc-parser'
import { needs } from '../support/needs'
import { electronPath, root } from '../support/paths'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

const MCP_SERVER = join(root, 'test/extensions/stdio-server.mjs')
const ACP_AGENT = join(root, 'test/acp/mock-agent.mjs')

async function openSettings(world, launch, section) {
  const window = await launch(world)
  const file = join(world.home, 'config.json')
  const show = (name) => window.page.getByRole('navigation', { name: 'Sections' }).getByRole('button', { name }).click()
  await window.page.getByRole('button', { name: 'Settings' }).click()
  await show(section)
  const text = () => readFileSync(file, 'utf8')
  return { ...window, file, show, text, saved: () => parse(text()) }
}

test('limits and the theme follow the config file both ways, which keeps its comments', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld()
  const { app, page, file, show, text, saved } = await openSettings(world, launch, 'Execution & history')
  const forks = page.getByRole('region', { name: 'Subagents' }).getByRole('spinbutton', { name: 'Forks per task' })
  await expect(forks).toHaveValue('16')

  writeFileSync(file, '// Mine\n{ "subagents": { "forksPerTask": 5 } }\n')
  await expect(forks).toHaveValue('5')

  await forks.fill('-1')
  await forks.press('Enter')
  await expect(page.getByRole('alert')).toHaveText('Enter a whole number, 0 or more. It stays at 5.')
  await expectAccessible(page)
  await forks.fill('0')
  await page.getByRole('switch', { name: 'Let agents fork' }).click()
  const budget = page.getByRole('spinbutton', { name: 'Budget per message' })
  await budget.fill('')
  await budget.pressSequentially('0.0')
  // A pause in the typing, which lasts until the file has been changed from outside and read again.
  await expect.poll(() => saved().subagents.fork).toBe(false)
  writeFileSync(file, text().replace('{', '{ "renewCache": false,'))
  await expect(page.getByRole('switch', { name: 'Keep prompt caches warm' })).not.toBeChecked()
  expect(saved().subagents.budgetUsd).toBeUndefined()
  await page.keyboard.type('5')
  await page.keyboard.press('Enter')
  await expect.poll(() => saved().subagents).toEqual({ forksPerTask: 0, fork: false, budgetUsd: 0.05 })
  await expect(page.getByRole('alert')).toBeHidden()

  await page.getByRole('switch', { name: 'Ask before a workflow starts' }).click()
  await page.getByLabel('Paths to bring along').fill('node_modules, test data')
  await page.getByLabel('Set-up command').fill('npm run build')
  const pruning = page.getByRole('switch', { name: 'Delete old conversations' })
  await pruning.click()
  await page.getByRole('button', { name: 'Cancel' }).click()
  await expect(pruning).not.toBeChecked()
  await pruning.click()
  await page.getByLabel('Days to keep conversations').fill('30')
  await page.getByRole('button', { name: 'Delete older ones' }).click()
  await expect.poll(saved).toMatchObject({
    workflows: { approve: false },
    worktree: { copy: ['node_modules', 'test data'], setup: 'npm run build' },
    history: { keepDays: 30 },
  })
  await expect(page.getByRole('region', { name: 'History' })).toContainText(/0 conversations.*\d [KM]B.*After 30 days/)

  await show('Appearance')
  await page.getByRole('radio', { name: 'Dark' }).click()
  await expect(page.locator('body')).toHaveCSS('background-color', 'rgb(24, 24, 22)')
  expect(await app.evaluate(({ nativeTheme }) => nativeTheme.themeSource)).toBe('dark')
  expect(text()).toContain('// Mine')

  const broken = '{\n  "mode": "sometimes"\n}\n'
  writeFileSync(file, broken)
  await expect(page.getByRole('alert')).toContainText(/config\.json.*2.*mode/)
  await expect(page.getByRole('radio', { name: 'Dark' })).toBeChecked()
})

test('rules are added, changed, reordered and removed in the order that they are judged', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({ config: { permission: { bash: 'ask', fetch: 'deny' } } })
  const { page, saved } = await openSettings(world, launch, 'Permissions')
  const expectRules = (rules) => expect.poll(() => JSON.stringify(saved().permission)).toBe(JSON.stringify(rules))

  const form = page.getByRole('form', { name: 'New rule' })
  await form.getByLabel('Tool').fill('bash')
  await form.getByLabel('Pattern').fill('rm *')
  await form.getByRole('button', { name: 'Add' }).click()
  await page.getByLabel('Action for bash rm *').selectOption('deny')
  await expectRules({ bash: { '*': 'ask', 'rm *': 'deny' }, fetch: 'deny' })
  await expectAccessible(page)

  await page.getByRole('button', { name: 'Move bash rm * up' }).click()
  await expectRules({ bash: { 'rm *': 'deny', '*': 'ask' }, fetch: 'deny' })
  await expect(page.getByRole('button', { name: 'Move bash rm * up' })).toBeDisabled()
  await page.getByRole('button', { name: 'Move fetch * up' }).click()
  await expectRules({ fetch: 'deny', bash: { 'rm *': 'deny', '*': 'ask' } })
  await page.getByRole('button', { name: 'Remove bash *' }).click()
  await expectRules({ fetch: 'deny', bash: { 'rm *': 'deny' } })

  await page.getByLabel('Default mode').selectOption('read-only')
  await expect.poll(() => saved().mode).toBe('read-only')
})

test('a new rule goes where it takes effect, and one that cannot is flagged', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ config: { permission: { bash: { 'touch *': 'deny' }, '*': 'allow' } } })
  const { page, saved } = await openSettings(world, launch, 'Permissions')
  const flag = page.getByRole('listitem').filter({ hasText: 'has no effect' })
  await expect(flag).toContainText(/touch \*.*shadowed by the later rule "\*": "allow"/)

  const form = page.getByRole('form', { name: 'New rule' })
  await form.getByLabel('Tool').fill('git push')
  await form.getByLabel('Action').selectOption('deny')
  await form.getByRole('button', { name: 'Add' }).click()
  await expect(form.getByRole('alert')).toContainText('"git push" is not a tool')
  await expectAccessible(page)

  await form.getByLabel('Tool').fill('bash')
  await form.getByLabel('Pattern').fill('mkdir *')
  await form.getByRole('button', { name: 'Add' }).click()
  await expect(flag).toBeHidden()
  expect(JSON.stringify(saved().permission)).toBe('{"*":"allow","bash":{"touch *":"deny","mkdir *":"deny"}}')
})

test('a custom provider and its key, entered in Settings, answer a message', async ({ makeWorld, launch }) => {
  test.skip(!needs.noKeychain)
  const world = await makeWorld({ config: null, script: () => 'Through the gateway.' })
  const { page, say, show, text, saved } = await openSettings(world, launch, 'Models')

  await page.getByRole('button', { name: 'Add a custom provider' }).click()
  const dialog = page.getByRole('dialog')
  await dialog.getByLabel('Name').fill('work')
  await dialog.getByLabel('Address').fill(world.server.provider('openai-completions').baseUrl)
  await dialog.getByLabel('API key').fill(world.server.key)
  await page.keyboard.press('Escape')
  await expect(dialog).toBeHidden()
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(world.server.key)
  await page.getByRole('button', { name: 'Add a custom provider' }).click()
  await expect(dialog.getByLabel('API key')).toHaveValue(world.server.key)
  await dialog.getByRole('button', { name: 'Add' }).click()
  await expect(dialog.getByRole('alert')).toHaveText('Name at least one model.')
  await dialog.getByLabel('Models').fill('m, cheap')
  await dialog.getByLabel('API key').fill('not a key')
  await dialog.getByRole('button', { name: 'Add' }).click()
  await expect(dialog.getByRole('alert')).toContainText('A key has no spaces')
  expect(saved().providers?.work).toBeUndefined()
  await dialog.getByLabel('API key').fill(world.server.key)
  await dialog.getByRole('button', { name: 'Add' }).click()

  await expect(page.getByRole('region', { name: 'Providers' })).toContainText(/Key in .*keychain.* · 2 models/)
  expect(text()).not.toContain(world.server.key)
  await page.getByRole('spinbutton', { name: 'work/cheap' }).fill('32768')
  await page.keyboard.press('Enter')
  await expect.poll(() => saved().providers.work.models).toEqual([{ id: 'm' }, { id: 'cheap', contextWindow: 32768 }])
  await page.getByLabel('Default model').selectOption('work/cheap')
  await expect(page.getByText('Conversations start with work/cheap.')).toBeVisible()
  await page.getByLabel('Title model').selectOption('work/m')
  await expectAccessible(page)

  await page.keyboard.press('ControlOrMeta+N')
  await say('Hello')
  await expect(page.getByRole('main').getByText('Through the gateway.')).toBeVisible()
  expect(world.server.requests[0].model).toBe('cheap')
  await expect.poll(() => world.server.titleRequests[0]?.model).toBe('m')

  await page.getByRole('button', { name: 'Settings' }).click()
  await show('Models')
  await page.getByRole('button', { name: 'Edit work' }).click()
  await dialog.getByLabel('Models').fill('cheap, m')
  await dialog.getByRole('button', { name: 'Save' }).click()
  await expect.poll(() => saved().providers.work.models).toEqual([{ id: 'cheap', contextWindow: 32768 }, { id: 'm' }])
  await page.getByRole('button', { name: 'Remove work' }).click()
  await dialog.getByRole('button', { name: 'Remove' }).click()
  await expect.poll(text).not.toContain('work')
})

test('plugins, MCP servers and external agents are added, tried and removed', async ({ makeWorld, launch }) => {
  const world = await makeWorld({
    config: { mcp: { spare: { url: 'http://127.0.0.1:9/mcp', disabled: true } } },
    files: { '.offshoot/config.json': '{ "mode": "full", "subagents": { "maxDepth": 1 } }' },
  })
  writeFiles(join(world.root, 'kit'), {
    'agents/tester.md': '---\ndescription: Writes tests\n---\nTest.\n',
    'skills/release/SKILL.md': '---\nname: release\ndescription: Cuts a release\n---\nTag it.\n',
  })
  const { page, show, saved } = await openSettings(world, launch, 'Permissions')
  const press = (name) => page.getByRole('button', { name, exact: true }).click()
  const fill = (name, text) => page.getByRole('dialog').getByRole('textbox', { name }).fill(text)
  const main = page.getByRole('main')
  await press('Trust this project')
  await expect(main).toContainText('Ignored in project/.offshoot/config.json: mode')
  await expect(main).toContainText('It sets subagents.maxDepth to 1')

  await show('Plugins')
  await press('Install a plugin…')
  await fill('Folder or git URL', join(world.root, 'kit'))
  await press('Install')
  await press('Brings 1 agent, 1 skill')
  await expect(page.getByRole('region', { name: 'Skills' })).toContainText('Cuts a release')
  await expectAccessible(page)
  await press('Choose who has kit')
  await page.getByRole('switch', { name: 'build' }).click()
  await expect.poll(() => saved().agent).toEqual({ build: { plugins: ['delegation'] } })
  await press('Done')
  await press('Remove kit')
  await press('Remove')
  await expect.poll(() => existsSync(join(world.home, 'plugins/kit'))).toBe(false)

  await show('MCP servers')
  await expect(main).toContainText(/spare.*Disabled/)
  await press('Edit spare')
  const address = ['$', '{DOCS_URL}/mcp'].join('')
  await fill('Address', address)
  await press('Save')
  await expect.poll(() => saved().mcp.spare).toEqual({ url: address, disabled: true })
  await press('Remove spare')
  await press('Remove')
  await press('Add a server…')
  await fill('Name', 'dropped')
  await press('Cancel')
  await press('Add a server…')
  await expect(page.getByRole('textbox', { name: 'Name' })).toHaveValue('')
  await fill('Name', 'docs')
  await page.keyboard.press('Escape')
  await press('Add a server…')
  await fill('Command', 'no-such-server --root "my docs"')
  await press('Add')
  await press('Start docs')
  await expect(main.getByRole('alert')).toContainText('no-such-server')
  expect(saved().mcp).toEqual({ docs: { command: 'no-such-server', args: ['--root', 'my docs'] } })
  await press('Edit docs')
  await fill('Command', `"${process.execPath}" "${MCP_SERVER}" "${join(world.root, 'mcp.log')}" awkward`)
  await press('Save')
  await expect(main).toContainText(MCP_SERVER)
  await page.getByRole('button', { name: /start docs/i }).click()
  await expect(main.getByRole('status')).toHaveText('Ready')
  await page.getByRole('button', { name: /^\d+ tools?$/ }).click()
  await expect(main).toContainText(/mcp__docs__bare.*bad_type is left out/)
  await expectAccessible(page)

  await show('External agents')
  await press('Add Gemini CLI')
  await press('Edit gemini')
  expect(saved().acp.gemini).toMatchObject({ command: 'gemini', args: ['--acp'] })
  await fill('Command', `"${electronPath}" "${ACP_AGENT}"`)
  await fill('Environment variables', `ELECTRON_RUN_AS_NODE=1\nMOCK_LOG=${join(world.root, 'log')}`)
  await press('Save')
  await expect(main).toContainText(ACP_AGENT)
  await press('Test gemini')
  await expect(main.getByRole('status')).toHaveText('Connected to mock 1.2.3.')
  await expectAccessible(page)
  await press('Remove gemini')
  await press('Remove')
  await expect.poll(() => saved().acp).toEqual({})
})
