import { execFile } from 'node:child_process'
import { lstatSync, rmSync } from 'node:fs'
import { appendFile, mkdir, mkdtemp, readFile, utimes, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { promisify } from 'node:util'
import { withoutCredentials } from '../../system/credentials'
import { smallText } from '../../system/sensitive-paths'
import { ownProgram } from './policy'
import { type Repository, repositoryOf } from './survey'

const NOTICE = '# Hidden by the sandbox.\n'
const MAX_STAND_IN_BYTES = 10_000_000
const ATTRIBUTES = 'filter=offshoot-hidden -text -ident !working-tree-encoding'
const FILTER = { clean: 'cat >/dev/null; git cat-file blob :0:%f', smudge: 'cat', required: 'true' }
const INFO_FILES = ['exclude', 'attributes', 'sparse-checkout', 'grafts']

/** A file that git does not ignore. If git tracks it, `size` is what the index has for it. */
interface Noticed {
  name: string
  size?: number
}

/**
 * Git stumbles over a file that it cannot read. So the sandbox gets its own version of the repository's settings, in which
 * an untracked hidden file is ignored, and a tracked one is a blank stand-in that a filter turns into what the index holds.
 * Git then finds nothing to add or commit, and nothing about this is written to the repository.
 *
 * Those of `settingsFiles` that hold a credential are replaced by a version without it. `copies` maps paths to what is to be mounted there.
 */
export async function maskForGit(secretFiles: string[], settingsFiles: string[], env: Record<string, string>) {
  const repositories = await noticedFiles(secretFiles)
  const copies = new Map<string, string>()
  const cleaned = settingsFiles.flatMap((path) => {
    const text = entryAt(path)?.isFile() ? smallText(path) : ''
    const clean = withoutCredentials(text)
    return clean === text ? [] : { path, clean }
  })
  if (repositories.length + cleaned.length === 0) return { copies, env, remove() {} }
  // Not in the run's temp folder, where another command could swap a copy for a link.
  const folder = await mkdtemp(join(tmpdir(), 'offshoot-masks-'))
  const copyOf = (path: string) => {
    const copy = copies.get(path) ?? join(folder, String(copies.size))
    copies.set(path, copy)
    return copy
  }
  for (const { path, clean } of cleaned) await writeFile(copyOf(path), clean)
  const filter = repositories.length > 0 ? Object.entries(FILTER) : []

  for (const { top, common, files } of repositories) {
    const [config, info] = [join(common, 'config'), join(common, 'info')]
    // A mount needs something to cover.
    await mkdir(info).catch(() => {})
    if (!entryAt(config)?.isFile() || !entryAt(info)?.isDirectory()) continue
    if (!copies.has(info)) {
      const section = ['', '[filter "offshoot-hidden"]', ...filter.map(([key, value]) => `${key} = "${value}"`), '']
      const text = await readFile(copies.get(config) ?? config, 'utf8')
      await writeFile(copyOf(config), text + section.join('\n'))
      await mkdir(copyOf(info))
      for (const name of INFO_FILES.filter((name) => entryAt(join(info, name))?.isFile()))
        await writeFile(join(copyOf(info), name), await readFile(join(info, name)))
    }
    for (const { name, size } of files) {
      const pattern = `/${name.replace(/[\s*?[\\]/g, escapeInPattern)}`
      await appendFile(join(copyOf(info), 'exclude'), `\n${pattern}\n`)
      await appendFile(join(copyOf(info), 'attributes'), `\n${pattern} ${ATTRIBUTES}\n`)
      const path = join(top, name)
      if (size === undefined || size > MAX_STAND_IN_BYTES) continue
      // Git takes another size for a change without asking the filter, and distrusts a file as young as its index.
      await writeFile(copyOf(path), NOTICE.padEnd(size, '\n').slice(0, size), { mode: entryAt(path)?.mode })
      await utimes(copyOf(path), 1, 1)
    }
  }
  // The mount over the config is lost if the person's git rewrites that file meanwhile, and the filter must outlast it.
  const parameters = [
    env.GIT_CONFIG_PARAMETERS,
    ...filter.map(([key, value]) => `'filter.offshoot-hidden.${key}=${value}'`),
  ]
  return {
    copies,
    env: { ...env, GIT_CONFIG_PARAMETERS: parameters.filter(Boolean).join(' ') },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  }
}

/** Links are not followed: a command could have made one to any file. */
const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false })

function escapeInPattern(character: string): string {
  if (/[ \t\r\n]/.test(character)) return '[[:space:]]'
  return `\\${character}`
}

/** The repositories that do not ignore all of these files. */
async function noticedFiles(paths: string[]) {
  const byTop = new Map<string, Repository & { names: string[] }>()
  for (const path of paths) {
    const repository = repositoryOf(dirname(path))
    if (!repository) continue
    const { top } = repository
    byTop.set(top, { ...repository, names: [...(byTop.get(top)?.names ?? []), relative(top, path)] })
  }
  const repositories = await Promise.all(
    [...byTop.values()].map(async ({ top, common, names }) => ({ top, common, files: await noticedByGit(top, names) })),
  )
  return repositories.filter(({ files }) => files.length > 0)
}

async function noticedByGit(top: string, names: string[]): Promise<Noticed[]> {
  const git = ownProgram('git')
  if (!git) return []
  // This runs outside the sandbox, so the two ways in which a repository's settings could make it run a program are shut.
  const env = { HOME: process.env.HOME, GIT_ALLOW_PROTOCOL: 'none', GIT_LITERAL_PATHSPECS: '1' }
  const list = ['ls-files', '--cached', '--others', '--exclude-standard', '--debug', '-z', '--', ...names]
  const listing = promisify(execFile)(git, ['-c', 'core.fsmonitor=false', ...list], { cwd: top, env, timeout: 10_000 })
  const { stdout } = await listing.catch(() => ({ stdout: '' }))
  return [...stdout.matchAll(/([^\0]+)\0(?: {2}ctime:.*?size: (\d+)\tflags: \w+\n)?/gs)]
    .map(([, name = '', size]) => ({ name, size: size === undefined ? undefined : Number(size) }))
    .filter(({ name }) => names.includes(name))
}
