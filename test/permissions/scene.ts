import { mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect } from 'vitest'
import { judge } from '../../src/engine/policy/judge'
import { gatherFacts } from '../../src/workspace/tools/facts'
import { writeFiles } from '../support/world'

export const root = realpathSync.native(mkdtempSync(join(tmpdir(), 'offshoot-permissions-')))
export const project = join(root, 'project')
export const userHome = join(root, 'user')
afterAll(() => rmSync(root, { recursive: true, force: true }))

writeFiles(root, {
  'project/README.md': '',
  'project/src/a.ts': '',
  'project/private/notes.txt': '',
  'project/.env': '',
  'project/.env.example': '',
  'project/.git/config': '',
  'outside/deep/b.txt': '',
  'outside/a.txt': '',
  'outside/.env': '',
  'user/notes.txt': '',
  'user/.nvm/node': '',
  'user/.ssh/id': '',
  'user/.offshoot/config.json': '',
})
const links = {
  'project/to-outside': '../outside/deep',
  'project/dangling': '../outside/new.txt',
  'project/to-env': '.env',
  'project/.env.local': 'README.md',
  'project/to-private': 'private',
  'project/to-git': '.git',
  'project/loop': 'loop',
  shortcut: 'outside',
}
for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name))

/** `rules` is the user's own set, and `child` one that can only tighten. */
export function policy({
  rules = {},
  child = {},
  sandbox = true,
  sandboxProblem = async () => (sandbox ? null : 'bubblewrap is missing'),
  ...rest
} = {}) {
  return {
    mode: 'ask',
    readOnly: false,
    project,
    cwd: project,
    home: join(userHome, '.offshoot'),
    userHome,
    sets: [
      { name: 'your config', rules, mayAllow: true },
      { name: 'agent scout', rules: child, mayAllow: false },
    ],
    grants: [],
    lookUp: async (query) => ({
      ...(await gatherFacts({ ...query, sandbox: false, userHome: rest.userHome ?? userHome, env: process.env })),
      sandboxProblem: query.sandbox ? await sandboxProblem() : null,
    }),
    ...rest,
  }
}

export const at = (path) => (path.startsWith('/') ? path : `${project}/${path}`)
export const read = (path, tool = 'read') => ({ tool, kind: 'read', path: at(path) })
export const write = (path, tool = 'write') => ({ tool, kind: 'edit', path: at(path) })
export const bash = (command, unsandboxed = false) => ({
  tool: 'bash',
  kind: 'command',
  command,
  cwd: project,
  unsandboxed,
})

/** Judges an access, and holds every offer to its promise: with its grants stored, the same access runs. */
export async function verdictOn(access, options = {}) {
  const before = policy(options)
  const verdict = await judge(access, before)
  if (verdict.action === 'ask' && verdict.grants.length > 0) {
    const after = await judge(access, { ...before, grants: [...before.grants, ...verdict.grants] })
    expect(after, `after granting ${JSON.stringify(verdict.grants)}`).toMatchObject({ action: 'allow' })
  }
  return verdict
}

export const actionOn = async (access, options) => (await verdictOn(access, options)).action
