import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { rgPath } from '@vscode/ripgrep'
import type { HostMethods } from '../../protocol/host'
import { secretsOfFile } from '../../system/credentials'
import { isWithin } from '../../system/paths'
import { mayHoldSecrets, SECRET_FILE_GLOBS, smallText } from '../../system/sensitive-paths'
import { repositoryOf } from '../sandbox/survey'
import { RepositorySecrets } from './repository-secrets'

const WALK_MS = 10_000
/** A walk is repeated only after this many times its own duration, so that it takes a small share of any stretch of work. */
const WALK_PAUSE = 50
/** A repository of a million commits must not hold up every command while it is first gone through. */
const HISTORY_PATIENCE_MS = 2000
const WALK = [
  ...['--no-config', '--no-messages', '--files', '--null', '--hidden', '--no-ignore'],
  ...[...SECRET_FILE_GLOBS, '.git', '**/.git/HEAD'].map((glob) => `--iglob=${glob}`),
  ...['node_modules', 'site-packages', '**/.git/*/'].map((glob) => `--iglob=!${glob}`),
]
const GIT_MARKER = /[\\/]\.git([\\/]HEAD)?$/

const projects = new Map<string, ProjectSecrets>()

/** The values that the project's secret files and git's settings hold, and those that its history held. */
export function projectSecrets(
  { project, history }: HostMethods['secrets']['params'],
  signal: AbortSignal,
): Promise<string[]> {
  const known = projects.get(project) ?? new ProjectSecrets(project)
  projects.set(project, known)
  return known.values(history, signal)
}

/** Differs when one of these files or folders has changed. */
function signatureOf(paths: string[]): string {
  const describe = (path: string) => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false })
      return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`
    } catch {
      return undefined
    }
  }
  return paths.map(describe).join()
}

/** While nothing changes, asking costs a few `stat` calls. A value is never forgotten, since it may still be valid. */
class ProjectSecrets {
  private readonly found = new Set<string>()
  /** The signature with which each file was last read. */
  private readonly files = new Map<string, string>()
  private readonly repositories = new Map<string, { secrets: RepositorySecrets; signature?: string }>()
  private walked = { signature: '', goodUntil: 0, done: Promise.resolve() }

  private searching = Promise.resolve()

  constructor(private readonly project: string) {}

  /** Histories are searched one at a time, since a folder may hold hundreds of repositories. */
  private readonly inTurn = (task: () => Promise<void>) => {
    this.searching = this.searching.then(task, task)
    return this.searching
  }

  async values(history: HostMethods['secrets']['params']['history'], signal: AbortSignal): Promise<string[]> {
    await this.walkIfDue()
    for (const [path, before] of this.files) {
      const signature = signatureOf([path])
      if (signature !== before) for (const value of secretsOfFile(smallText(path))) this.found.add(value)
      this.files.set(path, signature)
    }
    for (const repository of this.repositories.values()) {
      const signature = signatureOf(repository.secrets.telltales)
      if (signature !== repository.signature) repository.secrets.refresh()
      repository.signature = signature
    }
    await Promise.all([...this.repositories.values()].map(({ secrets }) => secrets.settingsRead))
    if (history !== 'unused') {
      const patience = () => delay(HISTORY_PATIENCE_MS, null, { ref: false })
      const cancelled = async () => {
        if (!signal.aborted) await once(signal, 'abort')
        await patience()
        throw new Error('Cancelled.')
      }
      await Promise.race([this.searching, history === 'needed' ? cancelled() : patience()])
    }
    return [...this.found]
  }

  /** A new secret file mostly appears at the top or beside another, and is then noticed at once. */
  private walkIfDue(): Promise<void> {
    const signature = signatureOf([...new Set([this.project, ...[...this.files.keys()].map(dirname)])])
    const started = performance.now()
    if (signature === this.walked.signature && started < this.walked.goodUntil) return this.walked.done
    const done = this.walk().finally(() => {
      walked.goodUntil = started + (performance.now() - started) * WALK_PAUSE
    })
    const walked = { signature, goodUntil: Number.POSITIVE_INFINITY, done }
    this.walked = walked
    return done
  }

  private async walk(): Promise<void> {
    // Commands see the whole checkout that the project is a part of.
    const top = repositoryOf(this.project)?.top
    const paths = await listFiles(top && !isWithin(top, homedir()) ? top : this.project)
    const isSecretName = (path: string) => mayHoldSecrets(basename(path))
    for (const path of paths.filter(isSecretName)) if (!this.files.has(path)) this.files.set(path, '')
    const markers = paths.filter((path) => GIT_MARKER.test(path))
    for (const folder of [this.project, ...markers.map((path) => path.replace(GIT_MARKER, ''))]) {
      const repository = repositoryOf(folder)
      if (repository && !this.repositories.has(repository.common))
        this.repositories.set(repository.common, {
          secrets: new RepositorySecrets(repository, this.found, this.inTurn),
        })
    }
  }
}

function listFiles(folder: string): Promise<string[]> {
  const options = { timeout: WALK_MS, maxBuffer: 16_000_000 }
  // It also fails if it finds nothing, or meets a folder that it cannot enter.
  return new Promise((done) =>
    execFile(rgPath, [...WALK, '--', folder], options, (_, stdout) => done(stdout.split('\0').slice(0, -1))),
  )
}
