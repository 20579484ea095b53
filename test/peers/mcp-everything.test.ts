import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { NODE_ENV, stage, steps } from '../extensions/stage'

const PACKAGE = '@modelcontextprotocol/server-everything'
const VERSION = '2026.8.31'
const TIME_TO_INSTALL = 300_000
const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'offshoot', `server-everything-${VERSION}`)
const program = join(prefix, 'node_modules', PACKAGE, 'dist/index.js')

beforeAll(() => {
  if (existsSync(program)) return
  execFileSync('npm', [
    'install',
    '--prefix',
    prefix,
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    `${PACKAGE}@${VERSION}`,
  ])
}, TIME_TO_INSTALL)

test('the reference MCP server does a delegated task after an approval', async () => {
  const everything = { command: process.execPath, args: [program, 'stdio'], env: NODE_ENV }
  const permission = { 'mcp__everything__get-*': 'allow' }
  const app = await stage({ config: { mode: 'ask', mcp: { everything }, permission } })
  const task = steps(
    ['mcp__everything__echo', { message: 'hello' }],
    ['mcp__everything__get-tiny-image'],
    ['mcp__everything__get-structured-content', { location: 'Chicago' }],
  )
  const run = await app.start(steps(['subagent', { task, label: 'helper' }]))
  const request = await app.untilTree(run, ({ requests }) => requests[0])
  expect(request).toMatchObject({
    label: 'helper',
    ask: { access: { tool: 'mcp__everything__echo', subject: '{"message":"hello"}' } },
  })
  await app.answer(request, { kind: 'allow' })
  await app.untilTree(run, ({ runs }) => runs.every(({ status }) => status === 'completed'))

  const [echo, image, structured] = await app.results(request.run)
  expect(echo.text).toBe('Echo: hello')
  expect(image.images).toMatchObject([{ mediaType: 'image/png' }])
  expect(JSON.parse(structured.text)).toHaveProperty('temperature')
  expect(await app.servers()).toMatchObject([{ status: 'ready', leftOut: [] }])
})
