// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell
import { rmSync, symlinkSync } from 'node:fs'
import { describe, expect, onTestFinished, test } from 'vitest'
import { formatGrants } from '../../src/protocol/format'
import { skipWithout } from '../support/skip'
import { actionOn, at, bash, read, root, verdictOn, write } from './scene'

skipWithout('unixPaths')

const offerFor = async (access, options?) => (await verdictOn(access, options)).grants
const exactly = (pattern, tool = 'bash') => [{ tool, pattern, exact: true }]

describe.each([
  ['bash', 'ask'],
  ['unsandboxed', 'auto'],
])('with %s npm test * granted', (tool, mode) => {
  const options = { mode, grants: [{ tool, pattern: 'npm test *' }] }
  const on = (line) => verdictOn(bash(line, tool === 'unsandboxed'), options)

  test.each([
    'npm test',
    'npm test -- src/a.ts --out=build/new -Isrc/app .env.example',
    'CI=1 timeout 60 npm test 2>/dev/null',
    'cd src && npm test 2>&1 | grep x | cut -d/ -f1',
    'npm test --url=https://example.com/a -t "serves /api and / alike"',
    "npm test '*.ts' <<'E'\n$HOME\nE",
  ])('%j runs', async (line) => {
    expect((await on(line)).action).toBe('allow')
  })

  test.each([
    'npm test ~',
    'npm test ~/notes.txt',
    'npm test src/../../outside/new',
    `npm test ${root}/outside`,
    'npm test --out=../new',
    'npm test --out=~/new',
    'npm test -o../new',
    'npm test -xvf../outside/a.txt',
    'npm test src,../outside',
    `npm test file://${root}/outside/a.txt`,
    'npm test --run "cat ../outside/a.txt"',
    'npm test > ../outside/log',
    'npm test .git/hooks',
    'npm test src/*.ts',
    'OUT=../outside npm test',
    'env OUT=../outside npm test',
    'cd .. && npm test',
    'cd; npm test',
    'sh -c "npm test ../outside"',
  ])('%j asks, and can be granted only as it stands', async (line) => {
    expect(await on(line)).toMatchObject({ action: 'ask', grants: exactly(line, tool) })
  })

  test.each([
    'npm test .env',
    'npm test --env-file=.env',
    'npm test -d @.env',
    'npm test .e"n"v',
    'npm test to-env',
    'npm test .e*',
    'npm test .[e]nv',
    'npm test to-e?v',
    'npm test ../*/.env',
    'npm test ~/.ssh/id',
    'npm test ~/.offshoot/config.json',
    'npm test < .env',
    'npm test to-outside/b.txt',
    'npm test to-outside/../a.txt',
    'npm test dangling',
    'cd to-outside && npm test',
    'cd "$X" && npm test',
    'npm test $X',
    'npm test "$(echo a)"',
    'npm test ~root',
    'npm test .{env,x}',
    'npm test <<< "$TOKEN"',
    'npm test <<E\n${TOKEN}\nE',
    'A=$TOKEN npm test',
    'env A="$TOKEN" npm test',
    'echo a | xargs npm test',
  ])('%j asks each time', async (line) => {
    expect(await on(line)).toMatchObject({ action: 'ask', grants: [] })
  })
})

test('a pattern does not cover a file that a rule keeps from being read', async () => {
  const options = { rules: { read: { 'private/*': 'deny' } }, grants: [{ tool: 'bash', pattern: 'npm test *' }] }
  expect(await actionOn(bash('npm test private/notes.txt'), options)).toBe('ask')
})

test.each([
  'rm b.tmp',
  '/bin/rm b.tmp',
  'cat *.md',
  'cp README.md b',
  'curl https://example.com',
  'git push',
  'git reset --hard',
  'npm publish',
  'npx rimraf dist',
  'npm run build && rm -r dist',
  'npm test > log',
  '../outside/tool',
])('the grant for %j is that line, and no longer one', async (line) => {
  const grants = await offerFor(bash(line))
  expect(grants).toEqual(exactly(line))
  for (const other of [`${line} src`, `${line}; rm src`])
    expect(await actionOn(bash(other), { grants, sandbox: false })).toBe('ask')
})

test('a star in an exact line is no wildcard', async () => {
  const options = { grants: await offerFor(bash('rm *.tmp')) }
  for (const line of ['rm a.tmp', 'rm -r src a.tmp', 'rm "*.tmp"', 'cd src; rm *.tmp'])
    expect(await actionOn(bash(line), options), line).toBe('ask')
})

test('an exact line asks again once it leads to a secret, and yields to a deny', async () => {
  const grants = await offerFor(bash('cat *.txt'))
  expect(await actionOn(bash('cat *.txt'), { grants })).toBe('allow')
  expect(await actionOn(bash('cat *.txt'), { grants, child: { bash: { 'cat *': 'deny' } } })).toBe('deny')
  symlinkSync('.env', at('new.txt'))
  onTestFinished(() => rmSync(at('new.txt')))
  expect(await verdictOn(bash('cat *.txt'), { grants })).toMatchObject({ action: 'ask', grants: [] })
})

test('a line that was granted in the sandbox cannot leave it', async () => {
  const grants = await offerFor(bash('git stash'), { mode: 'auto' })
  expect(await verdictOn(bash('git stash'), { mode: 'auto', grants })).toHaveProperty('confinement')
  expect(await actionOn(bash('git stash', true), { mode: 'auto', grants })).toBe('ask')
})

test('a filter in an unsandboxed pipeline gets no grant', async () => {
  const grants = await offerFor(bash('npm test | grep x', true), { mode: 'auto' })
  expect(grants).toEqual([{ tool: 'unsandboxed', pattern: 'npm test *' }])
  expect(await actionOn(bash('grep x README.md', true), { mode: 'auto', grants })).toBe('ask')
})

test('listing a folder of keys cannot be granted, since that would open the keys', async () => {
  expect(await offerFor(read('../user/.ssh', 'ls'))).toEqual([])
})

const mcp = (tool) => ({ tool, kind: 'foreign', subject: '{}', readOnly: false })

test('a grant for an MCP tool covers no tool with a similar name', async () => {
  expect(await actionOn(mcp('mcp__db__Run'), { grants: await offerFor(mcp('mcp__db__run')) })).toBe('ask')
})

test.each([
  [bash('npm ci', true), 'npm ci * outside the sandbox'],
  [bash('rm a', true), 'exactly rm a outside the sandbox'],
  [read('../outside/a.txt'), `reading ${root}/outside/*`],
  [write('../outside/a.txt'), `editing ${root}/outside/*`],
  [{ tool: 'subagent', kind: 'directory', path: `${root}/outside` }, `access to ${root}/outside/*`],
  [{ tool: 'fetch', kind: 'fetch', url: 'https://example.com/a' }, 'fetching https://example.com/*'],
  [mcp('mcp__db__run'), 'all uses of mcp__db__run'],
])('an offer says what kind of access it gives (%#)', async (access, words) => {
  expect(formatGrants(await offerFor(access, { mode: 'auto' }))).toBe(words)
})
