import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Refusal } from '../../../protocol/errors'
import { plural } from '../../../protocol/text'
import { isWithin } from '../../../system/paths'
import type { Runtime } from '../../runtime/runtime'
import { Git } from '../worktrees/git'

const MAX_FILES = 30_000
const LIMITS = { timeout: 5000, maxBuffer: 8_000_000 }
const NOT_A_REPOSITORY = 128
const UNIGNORED = ['ls-files', '-z', '--others', '--exclude-standard']
/** Folders that tools fill. A plain folder seldom has a .gitignore to say so. */
export const INSTALLED = ['node_modules', '.venv', '__pycache__']

/** The files that git would not ignore, in a repository, a plain folder, or any mix of the two. Refuses a huge folder. */
export async function listFiles(core: Runtime, root: string): Promise<Set<string>> {
  const files = new Set<string>()
  const folders = [root]
  for (const folder of folders) {
    const { names, nested } = await listOne(core, folder)
    if (files.size + names.length > MAX_FILES) throw new Refusal(`The folder has over ${plural(MAX_FILES, 'file')}.`)
    for (const path of names.map((name) => join(folder, name))) if (!isWithin(core.config.home, path)) files.add(path)
    folders.push(...nested.map((name) => join(folder, name)).filter((path) => existsSync(join(path, '.git'))))
  }
  return files
}

async function listOne(core: Runtime, folder: string): Promise<{ names: string[]; nested: string[] }> {
  const git = await Git.at(core, folder)
  let entries = await git.list([...UNIGNORED, '--cached', '--stage'], { ...LIMITS, accept: [0, NOT_A_REPOSITORY] })
  if (!entries.length)
    entries = await git
      .with({ GIT_DIR: emptyRepository(core), GIT_WORK_TREE: folder })
      .list([...UNIGNORED, ...INSTALLED.map((name) => `--exclude=${name}/`)], LIMITS)
  const isNested = (entry: string) => entry.endsWith('/') || entry.startsWith('160000 ')
  const nameOf = (entry: string) => entry.replace(/^\d{6} [0-9a-f]{40,} \d\t|\/$/g, '')
  return {
    names: entries.filter((entry) => !isNested(entry)).map(nameOf),
    nested: entries.filter(isNested).map(nameOf),
  }
}

/** Lets git list a folder that has no repository. */
function emptyRepository({ config: { home } }: Runtime): string {
  const folder = join(home, 'changes', 'empty.git')
  if (existsSync(join(folder, 'HEAD'))) return folder
  for (const name of ['objects', 'refs']) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 })
  writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/main\n')
  return folder
}
