import { execFile } from 'node:child_process'

const FRESH_MS = 10_000
const MAX_MATCHES = 30
const LIMITS = { timeout: 5000, maxBuffer: 40_000_000 }
const LIST = ['--files', '--no-config', '--no-messages', '--no-require-git', '--null', '--hidden', '--path-separator=/']
const SKIPPED = ['.git', 'node_modules'].map((name) => `--glob=!${name}`)

interface Entry {
  path: string
  folded: string
  /** Where its last part begins. */
  nameAt: number
}

/** Finds files by part of their path. One walk of the project serves a burst of keys. */
export class FileFinder {
  private listing: { project: string; entries: Promise<Entry[]> } | undefined

  async find(project: string, query: string): Promise<string[]> {
    const wanted = query.toLowerCase().replaceAll('\\', '/').replace(/^\.\//, '')
    const best: { path: string; score: number }[] = []
    for (const entry of await this.entriesOf(project)) {
      const score = scoreOf(entry, wanted)
      if (score >= (best[MAX_MATCHES - 1]?.score ?? Number.POSITIVE_INFINITY)) continue
      best.splice(best.findLastIndex((other) => other.score <= score) + 1, 0, { path: entry.path, score })
      best.length = Math.min(best.length, MAX_MATCHES)
    }
    return best.map(({ path }) => path)
  }

  private entriesOf(project: string): Promise<Entry[]> {
    if (this.listing?.project === project) return this.listing.entries
    const listing = { project, entries: walk(project) }
    const forget = () => {
      if (this.listing === listing) this.listing = undefined
    }
    listing.entries.then(() => setTimeout(forget, FRESH_MS).unref(), forget)
    this.listing = listing
    return listing.entries
  }
}

/** The files that are not ignored. Of a folder past the limits, what was listed by then. */
export async function listFiles(cwd: string): Promise<string[]> {
  const { rgPath } = await import('@vscode/ripgrep')
  const listed = await new Promise<string>((resolve, reject) =>
    execFile(rgPath, [...LIST, ...SKIPPED], { cwd, ...LIMITS }, (error, text) =>
      error?.syscall ? reject(error) : resolve(text),
    ),
  )
  return listed.split('\0').slice(0, -1)
}

async function walk(cwd: string): Promise<Entry[]> {
  return (await listFiles(cwd)).map((path) => ({ path, folded: path.toLowerCase(), nameAt: path.lastIndexOf('/') + 1 }))
}

/** Lower is better: the start of the name, within the name, within the path, then scattered. A shorter path breaks ties. */
function scoreOf({ folded, nameAt }: Entry, wanted: string): number {
  const inName = folded.indexOf(wanted, nameAt)
  const ranks = (rank: number) => rank * 10_000 + folded.length + (folded.startsWith('.') ? 100 : 0)
  if (inName >= 0) return ranks(inName === nameAt ? 0 : 1)
  if (folded.includes(wanted)) return ranks(2)
  let next = 0
  for (const char of wanted) {
    next = folded.indexOf(char, next) + 1
    if (next === 0) return Number.POSITIVE_INFINITY
  }
  return ranks(3)
}
