import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { rgPath } from '@vscode/ripgrep'
import { fingerprint, statOf } from '../../system/files'
import { isWithin } from '../../system/paths'
import { mayHoldSecrets, SECRET_FILE_GLOBS, secretsIn, smallText } from '../../system/sensitive-paths'
import type { WorkspaceMethods } from '../interface'
import { repositoryOf } from '../sandbox/survey'
import { RepositorySecrets } from './repository-secrets'

const WALK_MS = 10_000
/** A walk is repeated only after this many times its own duration, so that it takes a small share of any stretch of work. */
const WALK_PAUSE = 50
/** A repository of a million commits must not hold up a command such as `ls` while it is first gone through. */
const patience = () => delay(2000, undefined, { ref: false })
const WALK = [
  ...['--no-config', '--no-messages', '--files', '--null', '--hidden', '--no-ignore'],
  ...[...SECRET_FILE_GLOBS, '.git', '**/.git/HEAD'].map((glob) => `--iglob=${glob}`),
  ...['node_modules', 'site-packages', '**/.git/*/'].map((glob) => `--iglob=!${glob}`),
]
const GIT_MARKER = /[\\/]\.git([\\/]HEAD)?$/

const projects = new Map<string, ProjectSecrets>()

/** The values that the project's secret files and git's settings hold, and those that its history held. */
export function projectSecrets(
  { home, project, history }: WorkspaceMethods['secrets']['params'],
  signal: AbortSignal,
): Promise<string[]> {
  const known = projects.get(project) ?? new ProjectSecrets(project, home)
  projects.set(project, known)
  return known.values(history, signal)
}

/** Whether git holds a version of a secret file with a secret in it, in any repository of the project. */
export async function historyHoldsSecrets(
  where: { home: string; project: string },
  signal: AbortSignal,
): Promise<boolean> {
  await projectSecrets({ ...where, history: 'needed' }, signal)
  return projects.get(where.project)?.areInHistory() ?? false
}

/** Differs when one of these files or folders has changed. */
function signatureOf(paths: string[]): string {
  return paths
    .map(statOf)
    .map((stats) => stats && fingerprint(stats))
    .join()
}

/** While nothing changes, asking costs a few looks at the disk. A value is never forgotten, since it may still be valid. */
class ProjectSecrets {
  private readonly found = new Set<string>()
  /** The signature with which each file was last read. */
  private readonly files = new Map<string, string>()
  private readonly repositories = new Map<string, { secrets: RepositorySecrets; signature?: string }>()
  private walking = Promise.resolve()
  private nextWalk = 0

  private searching = Promise.resolve()
  private patienceOver = Promise.resolve()

  constructor(
    private readonly project: string,
    private readonly home: string,
  ) {}

  /** Histories are searched one at a time, since a folder may hold hundreds of repositories. */
  private readonly inTurn = (task: () => Promise<void>) => {
    this.searching = this.searching.then(task, task)
    this.patienceOver = patience()
    return this.searching
  }

  async values(history: WorkspaceMethods['secrets']['params']['history'], signal: AbortSignal): Promise<string[]> {
    await this.walkIfDue()
    // A new secret file mostly appears at the top or beside another, and is then noticed without a walk.
    const folders = new Set([this.project, ...[...this.files.keys()].map(dirname)])
    this.notice([join(this.project, '.git'), ...[...folders].flatMap(entriesOf)])
    for (const [path, before] of this.files) {
      const signature = signatureOf([path])
      if (signature !== before) for (const value of secretsIn(basename(path), smallText(path))) this.found.add(value)
      this.files.set(path, signature)
    }
    for (const repository of this.repositories.values()) {
      const signature = signatureOf(repository.secrets.telltales)
      if (signature !== repository.signature) repository.secrets.refresh()
      repository.signature = signature
    }
    await Promise.all([...this.repositories.values()].map(({ secrets }) => secrets.settingsRead))
    if (history !== 'unused') {
      const cancelled = async () => {
        if (!signal.aborted) await once(signal, 'abort')
        await patience()
        throw new Error('Cancelled.')
      }
      await Promise.race([this.searching, history === 'needed' ? cancelled() : this.patienceOver])
    }
    return [...this.found]
  }

  areInHistory(): boolean {
    return [...this.repositories.values()].some(({ secrets }) => secrets.areInHistory)
  }

  private walkIfDue(): Promise<void> {
    const started = performance.now()
    if (started < this.nextWalk) return this.walking
    this.nextWalk = Number.POSITIVE_INFINITY
    // Commands see the whole checkout that the project is a part of.
    const top = repositoryOf(this.project)?.top
    this.walking = listFiles(top && !isWithin(top, homedir()) ? top : this.project).then((paths) => {
      this.nextWalk = started + (performance.now() - started) * WALK_PAUSE
      this.notice(paths)
    })
    return this.walking
  }

  private notice(paths: string[]): void {
    for (const path of paths) {
      if (mayHoldSecrets(basename(path)) && !this.files.has(path)) this.files.set(path, '')
      const repository = GIT_MARKER.test(path) && repositoryOf(path.replace(GIT_MARKER, ''))
      if (repository && !this.repositories.has(repository.common))
        this.repositories.set(repository.common, {
          secrets: new RepositorySecrets(repository, this.home, this.found, this.inTurn),
        })
    }
  }
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).flatMap((name) => (mayHoldSecrets(name) ? join(folder, name) : []))
  } catch {
    return []
  }
}

function listFiles(folder: string): Promise<string[]> {
  const options = { timeout: WALK_MS, maxBuffer: 16_000_000 }
  // It also fails if it finds nothing, or meets a folder that it cannot enter.
  return new Promise((done) =>
    execFile(rgPath, [...WALK, '--', folder], options, (_, stdout) => done(stdout.split('\0').slice(0, -1))),
  )
}
