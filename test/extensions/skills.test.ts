import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { skillFile, stage } from './stage'

const described = ({ world }) =>
  world.server.requests.at(-1).body.tools.find(({ name }) => name === 'skill').description

test('only names and descriptions are sent until a skill is loaded, and side files stay within its folder', async () => {
  const app = await stage({
    config: { mode: 'ask', permission: { skill: { secret: 'deny' } } },
    user: {
      '.offshoot/skills/pdf/SKILL.md': skillFile('pdf'),
      '.offshoot/skills/pdf/notes/forms.md': 'FORMS',
      '.offshoot/skills/pdf/.env': 'HIDDEN',
      '.offshoot/skills/pdf/long.md': `${'é'.repeat(40_000)}END`,
      '.offshoot/skills/secret/SKILL.md': skillFile('secret'),
      'private.txt': 'HIDDEN',
    },
  })
  symlinkSync(join(app.world.userHome, 'private.txt'), join(app.world.home, 'skills/pdf/link.md'))
  const files = [
    'notes/forms.md',
    'long.md',
    '../../config.json',
    'link.md',
    '.env',
    join(app.world.userHome, 'private.txt'),
  ]
  const calls = [{ name: 'PDF' }, { name: 'secret' }, ...files.map((file) => ({ name: 'pdf', file }))]
  const [loaded, denied, side, long, ...outside] = await app.play(calls.map((input) => ['skill', input]))
  expect(described(app)).toContain('- pdf: About pdf')
  expect(app.world.server.requests[0].raw).not.toContain('BODY')
  expect(loaded.text).toMatch(/notes\/forms\.md\n\nBODY of pdf$/)
  expect(denied).toMatchObject({ isError: true, text: expect.stringContaining('"deny"') })
  expect(side.text).toBe('FORMS')
  expect(outside.map(({ text }) => /has no file/.test(text))).toEqual([true, true, true, true])

  const offset = Number(/offset (\d+)/.exec(long.text)[1])
  const [rest] = await app.play([['skill', { name: 'pdf', file: 'long.md', offset }]])
  expect(long.text.split('\n')[0] + rest.text).toBe(`${'é'.repeat(40_000)}END`)
})

test("untidy skills load, a project's only once trusted, and an agent gets those that it lists", async () => {
  const app = await stage({
    config: { agent: { narrow: { prompt: 'x', skills: ['bare'] }, none: { prompt: 'x', skills: [] } } },
    user: {
      '.claude/skills/group/colon/skill.md': `\ufeff${skillFile('colon', 'Use when: asked\nuser: like so')}`.replaceAll(
        '\n',
        '\r\n',
      ),
      '.offshoot/skills/bare/SKILL.md': '# Title\nJust text.',
      '.offshoot/skills/binary/SKILL.md': '\0',
      '.offshoot/skills/manual/SKILL.md': skillFile('manual', 'x\ndisable-model-invocation: true'),
    },
    files: { '.claude/skills/bare/SKILL.md': skillFile('bare', 'From the project') },
  })
  await app.play([])
  expect(described(app)).toMatch(/Skills:\n- bare: Just text.\n- colon: Use when: asked user: like so$/)
  expect((await app.call('skills', {})).filter(({ problem }) => problem).map(({ name }) => name)).toEqual([
    'binary',
    'manual',
  ])

  await app.trust()
  const [refused] = await app.play([['skill', { name: 'colon' }]], { agent: 'narrow' })
  expect(described(app)).toMatch(/Skills:\n- bare: From the project$/)
  expect(refused.text).toContain('You have no skill "colon"')
  await app.play([], { agent: 'none' })
  expect(app.extraTools()).toEqual([])
})

test('hundreds of skills add little to a request, and each can still be found', async () => {
  const many = Array.from({ length: 300 }, (_, n) => [
    `.offshoot/skills/s${n}/SKILL.md`,
    skillFile(`s${n}`, 'word '.repeat(100)),
  ])
  const app = await stage({
    user: { ...Object.fromEntries(many), '.offshoot/skills/zz/SKILL.md': skillFile('zz', 'Tunes a harp') },
  })
  const [search, loaded] = await app.play([
    ['skill', { name: 'harp tuning' }],
    ['skill', { name: 'zz' }],
  ])
  expect(described(app).length).toBeLessThan(4500)
  expect(search.text).toContain('closest are:\n- zz: Tunes a harp')
  expect(loaded.text).toContain('BODY of zz')
})
