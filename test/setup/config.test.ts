import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import Ajv from 'ajv'
import * as fc from 'fast-check'
import { parse } from 'jsonc-parser'
import { describe, expect, test } from 'vitest'
import { editJsonc } from '../../src/system/jsonc-edit'
import { needs } from '../support/needs'
import { LOCAL, scratch } from './scratch'

const DENY = { bash: { 'rm *': 'deny' } }

describe('reading', () => {
  test('takes a byte order mark, CRLF, comments and trailing commas', () => {
    const { setup } = scratch({ config: '\uFEFF// mine\r\n{\r\n  "mode": "auto", /* why */\r\n}\r\n' })
    expect(setup.problems()).toEqual([])
    expect(setup.settings().mode).toBe('auto')
  })

  test.each([undefined, '', '\uFEFF \n// nothing yet\n'])('gives the defaults for %j', (config) => {
    const { setup } = scratch({ config })
    expect(setup.problems()).toEqual([])
    expect(setup.settings()).toMatchObject({ mode: 'ask', subagents: { maxDepth: 3 }, workflows: { approve: true } })
  })

  test.each([
    ['{\r\n"subagents": {\r\n"maxDepth": -1}}', /:3: subagents\.maxDepth: .*>=0/],
    ['{\n"subagents": {"maxDepth": "3"}}', /:2: subagents\.maxDepth: Expected number/],
    ['{\n"mode": "yolo"}', /:2: mode: Expected one of "read-only", "ask"/],
    ['{"permission": {\n"bash": {\n"rm *": "never"}}}', /:3: permission\.bash\["rm \*"\]: Expected one of "allow"/],
    ['{"permission": {\n"bash": "Deny"}}', /:2: permission\.bash: Expected one of "allow"/],
    ['{\n"permissions": {}}', /:2: permissions: Unknown key. Did you mean "permission"\?/],
    ['{"providers": {"openai": {"models": [\n{"id": "x", "max_tokens": 1}]}}}', /:2: .*\[0\].*"maxTokens"\?/],
    ['{"constructor": 1}', /:1: constructor: Unknown key. The keys here are/],
    ['{"permission": {"bash": "deny"},\n"permission": {}}', /:2: permission: This key is given twice/],
    ['{"permission": {"read": {"*": "allow",\n"2024": "deny"}}}', /:2: .*cannot keep its place/],
    ['{"providers": {\n"antropic": {"apiKey": "k"}}}', /:2: providers\.antropic: .*"baseUrl".*"anthropic"/],
    ['{"providers": {"openai": {"baseUrl": "localhost:80"}}}', /baseUrl: Expected an address/],
    ['{"mcp": {\n"docs": {}}}', /:2: mcp\.docs: Give either/],
    ['{"mode": "ask"\n"theme": "dark"}', /:2: .*A comma is missing/],
    ['{"permission": {\n"bsh": "deny"}}', /:2: permission\.bsh: Unknown tool. Did you mean "bash"\?/],
    ['{"permission": {"Bash(rm *)": "deny"}}', /"bash": \{"rm \*": …\}/],
    ['{"permission": {"externalDirectory": "deny"}}', /"external_directory"\?/],
    ['{"agent": {"x": {\n"permision": {"bash": "deny"}}}}', /:2: agent\.x\.permision: .*"permission"\?/],
    ['{"agent": {"x": {\n"mode": "primry"}}}', /:2: agent\.x\.mode: Expected primary or/],
    ['{"agent": {"agent": {"x": {\n"maxSteps": "a"}}}}', /:2: agent\.agent\.x\.maxSteps: Expected a whole/],
    ['{"agent": {"agent": {"x": {},\n"y": 1}}}', /:2: agent\.agent\.y: Expected an object/],
    ['{"agent": {"x": {"permission": {\n"wirte": "deny"}}}}', /:2: agent\.x\.permission\.wirte: .*"write"\?/],
    ['{"agent": {"x": {"permission": {"bash": {\n"rm": "dney"}}}}}', /:2: .*bash\.rm: Expected one of/],
    ['{"agent": {"x": {"permissions": [\n{"action": "shel", "effect": "deny"}]}}}', /:2: .*\[0\]\.action: .*"bash"/],
    ['{"agent": {"x": {"permission": "deny",\n"permissions": []}}}', /:2: .*same as "permission"/],
    ['{"agent": {"x": {"tools": {\n"bsh": false}}}}', /:2: agent\.x\.tools\.bsh: .*"bash"\?/],
    ['{"agent": {"x": {"tools": {"bash": "flase"}}}}', /tools\.bash: Expected true or false/],
    ['{"agent": {"x": {"disallowedTools": ["Edt(src/*)"]}}}', /disallowedTools: .*"edit"\?/],
    ['{"agent": {"x": {"skills": false}}}', /skills: Expected a list/],
    ['{"mcp": {"a": {"url": "http://127.0.0.1:9",\n"type": "sse"}}}', /:2: mcp\.a\.type: The old SSE/],
    ['[]', /:1: Expected object/],
  ])('names the file, line and key of the fault in %j', (config, expected) => {
    const { setup, file } = scratch({ config })
    expect(setup.problems()).toEqual([expect.stringMatching(expected)])
    expect(setup.problems()[0]).toContain(file)
  })

  test("takes a Neoism block, and other tools' keys and rule names", () => {
    const each = (names, value) => Object.fromEntries(names.split(' ').map((name) => [name, value]))
    const foreign = 'lsp batch todoread todowrite websearch codesearch doom_loop NotebookEdit write_to_file git docs_*'
    const permission = each(`${foreign} * Bash task list webfetch external_directory unsandboxed mcp__a`, 'deny')
    const review = {
      ...{ mode: 'subagent', model: 'anthropic/claude-sonnet-4-5', variant: 'high', temperature: 0.2, maxSteps: 20 },
      ...each('hooks memory options top_k maxTokens mcpServers background notes code role', 1),
      tools: each(`${foreign} write edit apply_patch`, false),
      permission,
    }
    expect(scratch({ config: { permission, agent: { agent: { review } } } }).setup.problems()).toEqual([])
  })

  test('refuses a file that is too large, too deep, or a link to nowhere', () => {
    const { setup, write, file, root } = scratch({ config: `{}${' '.repeat(1_100_000)}` })
    expect(() => setup.assertUsable()).toThrow(/1 MB/)
    write('['.repeat(200_000))
    expect(() => setup.assertUsable()).toThrow(/cannot be read/)
    rmSync(file)
    symlinkSync(join(root, 'gone.json'), file)
    expect(() => setup.assertUsable()).toThrow(/ENOENT/)
  })

  test('follows a file that is created later, saved by renaming, and deleted', async () => {
    const { setup, write, file, onChange } = scratch()
    write({ mode: 'auto' })
    await expect.poll(() => setup.settings().mode).toBe('auto')
    writeFileSync(`${file}~`, '{"mode": "full"}')
    renameSync(`${file}~`, file)
    await expect.poll(() => setup.settings().mode).toBe('full')
    expect(setup.settings()).toBe(setup.settings())
    rmSync(file)
    await expect.poll(() => setup.settings().mode).toBe('ask')
    expect(onChange).toHaveBeenCalledTimes(3)
  })

  test('keeps the rules while an editor has emptied the file to save it', () => {
    const { setup, write } = scratch({ config: { permission: DENY } })
    write('')
    setup.assertUsable()
    expect(setup.settings().permission).toEqual(DENY)
  })
})

describe('a broken file', () => {
  const config = {
    permission: DENY,
    providers: { local: { ...LOCAL, apiKey: 'sk-made-up-provider' } },
    mcp: { docs: { url: 'http://127.0.0.1:9/', headers: { authorization: 'made-up-token' } } },
  }

  test('keeps the last good settings, across a restart too, and is not overwritten', async () => {
    const { setup, write, read, open } = scratch({ config })
    const good = setup.settings()
    const broken = read().replace('"deny"', 'deny')
    write(broken)
    for (const app of [setup, open()]) {
      expect(app.problems()).toHaveLength(1)
      app.assertUsable()
      expect(app.settings()).toEqual(good)
      expect(() => app.endpoints.setSetting({ path: ['mode'], value: 'auto' })).toThrow(/Nothing was changed/)
    }
    expect(read()).toBe(broken)
  })

  test('leaves no secret in the copy, and sends no request without the key that was lost', async () => {
    const { home, write, open } = scratch({ config })
    const [copy] = readdirSync(join(home, 'last-good'))
    expect(readFileSync(join(home, 'last-good', copy), 'utf8')).not.toContain('made-up')
    write('{')
    const setup = open()
    expect(setup.settings().permission).toEqual(DENY)
    expect(setup.settings().mcp).toEqual({})
    await expect(setup.models.resolve('local/m')).rejects.toThrow(/broken config.json/)
  })

  test('stops work if it never was good', () => {
    const { setup, write } = scratch()
    write('{"permission": {"bash": "deny"}')
    expect(() => setup.assertUsable()).toThrow(/config.json:1: .*closing }/)
    write({ permission: DENY })
    setup.assertUsable()
    expect(setup.settings().permission).toEqual(DENY)
  })
})

describe('editing', () => {
  test('changes only what it must, through a link, keeping the mode', () => {
    const { setup, root, file, read } = scratch()
    const lines = (...all) => `\uFEFF${all.join('\r\n')}\r\n`
    const target = join(root, 'dotfile.json')
    writeFileSync(
      target,
      lines('{', '\t"$schema": "x", // a', '\t// b', '\t"mode": "auto", // c', '\t"theme": "dark" // d', '}'),
    )
    chmodSync(target, 0o640)
    symlinkSync(target, file)
    setup.endpoints.setSetting({ path: ['subagents', 'fork'], value: false })
    setup.endpoints.setSetting({ path: ['theme'], value: 'light' })
    setup.endpoints.setSetting({ path: ['mode'] })
    expect(read()).toBe(
      lines(
        '{',
        '\t"$schema": "x", // a',
        '\t// b',
        '\t // c',
        '\t"theme": "light", // d',
        '\t"subagents": {',
        '\t\t"fork": false',
        '\t}',
        '}',
      ),
    )
    expect(lstatSync(file).isSymbolicLink()).toBe(true)
    if (needs.unixFiles) expect(statSync(target).mode & 0o777).toBe(0o640)
    expect(setup.settings()).toMatchObject({ mode: 'ask', theme: 'light', subagents: { fork: false } })
  })

  test('creates a private file with a JSON Schema that judges as the app does', () => {
    const { setup, home, file, read } = scratch()
    setup.endpoints.setSetting({ path: ['subagents', 'forksPerTask'], value: 2 })
    if (needs.unixFiles) expect(statSync(file).mode & 0o777).toBe(0o600)
    const written = JSON.parse(read())
    const schema = JSON.parse(readFileSync(join(home, written.$schema), 'utf8'))
    const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema)
    expect([written, { subagents: { forksPerTask: -1 } }, { modle: 'x' }].map((value) => validate(value))).toEqual([
      true,
      false,
      false,
    ])
  })

  test('writes nothing for a bad value', () => {
    const { setup, read } = scratch({ config: '{}' })
    expect(() => setup.endpoints.setSetting({ path: ['subagents', 'maxDepth'], value: 1.5 })).toThrow(
      /subagents.maxDepth: .*whole number/,
    )
    expect(read()).toBe('{}')
  })

  test('any edits give the right value and order, and lose no comment', () => {
    const key = fc.constantFrom('a', 'b', 'c"', 'd')
    const gap = fc.constantFrom('', ' ', '\n', '\r\n  ', '/*#,*/', ' //#,}\n')
    const entries = fc.uniqueArray(fc.tuple(key, gap, gap, gap), { selector: ([name]) => name })
    const text = fc.tuple(entries, fc.boolean(), gap, gap).map(([all, comma, inside, outside]) => {
      const body = all.map(([name, a, b, c]) => `${a}${JSON.stringify(name)}${b.replace('#', '')}:1${c}`).join(',')
      return `${outside}{${body}${comma && all.length ? ',' : ''}${inside}}${outside}`
    })
    const edits = fc.array(fc.tuple(key, fc.constantFrom(undefined, 'x', { y: [1] })), { maxLength: 5 })
    fc.assert(
      fc.property(text, edits, (before, changes) => {
        const expected = parse(before, [], { allowTrailingComma: true })
        let after = before
        for (const [name, value] of changes) {
          after = editJsonc(after, [name], value)
          if (value === undefined) delete expected[name]
          else expected[name] = value
        }
        const errors = []
        expect(JSON.stringify(parse(after, errors, { allowTrailingComma: true }))).toBe(JSON.stringify(expected))
        expect(errors).toEqual([])
        expect(after.split('#')).toHaveLength(before.split('#').length)
      }),
      { seed: 1, numRuns: 500 },
    )
  })
})
