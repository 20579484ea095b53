// The engine reads the person's own instructions with this, and a workspace those of a project.
import { readdir, readFile, realpath, stat } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { sliceWhole } from '../protocol/text'
import { isWithin } from './paths'
import { isSecretFile } from './sensitive-paths'

const NAMES = ['agents.md', 'claude.md']
const MAX_CHARACTERS = 64_000
const MAX_FILE_BYTES = 10_000_000

/** `within` keeps a project from having a private file sent to the model, by linking to it under this name. */
export async function instructionsIn(folder: string, within?: string): Promise<string | undefined> {
  const entries = await readdir(folder)
  const name = NAMES.flatMap((wanted) => entries.filter((entry) => entry.toLowerCase() === wanted))[0]
  if (!name) return undefined
  const file = await realpath(join(folder, name))
  if (within && (!isWithin(within, file) || isSecretFile(file))) return undefined
  const stats = await stat(file)
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return undefined
  const text = new TextDecoder().decode(await readFile(file)).trim()
  const rest = text.length > MAX_CHARACTERS ? '\n[Cut here. Read the file for the rest.]' : ''
  const title = within ? relative(within, join(folder, name)) : `the person's own ${name}`
  return text && `# Instructions from ${title}\n\n${sliceWhole(text, MAX_CHARACTERS)}${rest}`
}

/** `AGENTS.md`, else `CLAUDE.md`, of the project and each folder from there down to `cwd`. */
export async function projectInstructions(project: string, cwd: string): Promise<string[]> {
  const inProject = isWithin(project, cwd)
  const below: string[] = []
  for (let folder = cwd; inProject && folder !== project; folder = dirname(folder)) below.unshift(folder)
  const found = await Promise.allSettled([
    ...[project, ...below].map((folder) => instructionsIn(folder, project)),
    ...(inProject ? [] : [instructionsIn(cwd, cwd)]),
  ])
  return found.flatMap((file) => (file.status === 'fulfilled' && file.value ? file.value : []))
}
