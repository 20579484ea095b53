// The engine reads the person's own instructions with this, and a workspace those of a project.
import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative, resolve } from 'node:path'
import { messageOf } from '../protocol/errors'
import { sliceWhole } from '../protocol/text'
import { entriesOf, readText, realPathOf, statOf } from './files'
import { type Keys, readFrontMatter } from './front-matter'
import { mentionedPaths } from './mentions'
import { isWithin, slashed } from './paths'
import { CREDENTIAL_PATHS, isSecretFile } from './sensitive-paths'

const MAX_CHARACTERS = 64_000
const MAX_TOTAL_CHARACTERS = 256_000
const MAX_FILE_BYTES = 10_000_000
const MAX_RULES_DEPTH = 6
const PRIVATE_PLACES = [...CREDENTIAL_PATHS, '.git', '.claude.json'].map((place) => `/${place.toLowerCase()}/`)

const RULE_KEYS: Keys = {
  kindOf: (key) => (/^(paths|globs)$/i.test(key) ? 'plain' : undefined),
  areFrontMatter: () => false,
}

export interface Instructions {
  /** `file` is a real path, and `text` begins with a heading that names it. */
  sections: { file: string; text: string; imported: boolean }[]
  /** What was left out, each with the reason. */
  skipped: string[]
}

/** Where a run works. With `touched`, the question is only what those paths add to the instructions that it began with. */
export interface InstructionQuery {
  project: string
  cwd: string
  touched?: string[]
}

/** The nearest folder at or above this one that git keeps. A home that is under git is no project's repository. */
export function repositoryOf(folder: string): string {
  for (let above = folder; above !== homedir() && above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, '.git'))) return above
  }
  return folder
}

/** Those of each folder from the repository's root down to `cwd`. */
export async function projectInstructions({ project, cwd, touched }: InstructionQuery): Promise<Instructions> {
  const tops = [repositoryOf(project)]
  if (!isWithin(tops[0] as string, cwd)) tops.push(cwd)
  const all: Instructions = { sections: [], skipped: [] }
  for (const top of tops) {
    const reader = new Reader({ within: top, userHome: homedir() })
    const first = foldersDownTo(top, isWithin(top, cwd) ? cwd : project)
    for (const folder of first) await reader.readFolder(folder)
    if (touched) {
      reader.sections.length = 0
      const paths = touched.filter((path) => isWithin(top, path) && !path.includes('node_modules'))
      const below = paths.flatMap((path) => foldersDownTo(top, statOf(path)?.isDirectory() ? path : dirname(path)))
      for (const folder of new Set([...first, ...below])) await reader.readFolder(folder, paths)
    }
    all.sections.push(...reader.sections)
    all.skipped.push(...reader.skipped)
  }
  return all
}

export async function ownInstructions(home: string, userHome: string, query: InstructionQuery): Promise<Instructions> {
  const reader = new Reader({ userHome })
  const claude = join(userHome, '.claude')
  if (!query.touched) for (const folder of [home, claude]) reader.readMain(filesIn(folder))
  await reader.readRules(join(claude, 'rules'), query.project)
  if (query.touched) {
    reader.sections.length = 0
    await reader.readRules(join(claude, 'rules'), query.project, query.touched)
  }
  return { sections: reader.sections, skipped: reader.skipped }
}

function foldersDownTo(top: string, folder: string): string[] {
  if (!isWithin(top, folder)) return []
  return folder === top ? [top] : [...foldersDownTo(top, dirname(folder)), folder]
}

/** By their names in lower case. */
function filesIn(folder: string): Map<string, string> {
  try {
    return new Map(readdirSync(folder).map((entry) => [entry.toLowerCase(), join(folder, entry)]))
  } catch {
    return new Map()
  }
}

/** Takes each file once, which also ends a circle of imports. */
class Reader implements Instructions {
  readonly sections: Instructions['sections'] = []
  readonly skipped: string[] = []
  private readonly seen = new Set<string>()
  private characters = 0

  /** `within` keeps a project from having a private file sent to the model, by importing it or linking to it. */
  constructor(private readonly bounds: { within?: string; userHome: string }) {}

  async readFolder(folder: string, touched?: string[]): Promise<void> {
    const files = filesIn(folder)
    const claude = files.get('.claude')
    this.readMain(files)
    if (claude) {
      this.add(filesIn(claude).get('claude.md'))
      await this.readRules(join(claude, 'rules'), folder, touched)
    }
    this.add(files.get('claude.local.md'))
  }

  /** Most projects that have both say the same in each. */
  readMain(files: Map<string, string>): void {
    const [agents, claude] = [files.get('agents.md'), files.get('claude.md')]
    this.add(agents ?? claude)
    if (!agents || !claude || this.seen.has(realPathOf(claude))) return
    const text = this.read(claude)
    if (text && !/^@(\.\/)?agents\.md$/i.test(text)) {
      this.skipped.push(`${claude}: AGENTS.md stands in its place. Write @CLAUDE.md in that file to load both.`)
    }
  }

  /** A rule with `paths`, which are relative to `base`, counts only once one of those is touched. */
  async readRules(path: string, base: string, touched: string[] = [], depth = 0): Promise<void> {
    if (statOf(path)?.isDirectory() && depth < MAX_RULES_DEPTH && !this.refusal(realPathOf(path))) {
      for (const entry of entriesOf(path)) await this.readRules(join(path, entry), base, touched, depth + 1)
    }
    const text = /\.md$/i.test(path) && this.read(path)
    if (!text) return
    const { values, body } = await readFrontMatter(text, RULE_KEYS)
    const globs = Object.entries(values ?? {})
      .flatMap(([key, value]) => (RULE_KEYS.kindOf(key) ? (value ?? []) : []))
      .flatMap((glob) => String(glob).split(/,(?![^{]*\})/))
      .map((glob) => glob.trim().replace(/^["']?(\.?\/)?|\/?["']?$/g, ''))
      .filter(Boolean)
    if (!globs.length) return this.add(path, body)
    if (!touched.length) return
    const { default: picomatch } = await import('picomatch')
    const spellings = globs.flatMap((glob) => [glob, `${glob}/**`, ...(glob.includes('/') ? [] : [`**/${glob}`])])
    const matches = picomatch(spellings, { dot: true })
    if (touched.some((file) => isWithin(base, file) && matches(slashed(relative(base, file))))) this.add(path, body)
  }

  private add(path: string | undefined, body?: string, imported = false): void {
    if (!path || this.seen.has(realPathOf(path))) return
    const file = realPathOf(path)
    const text = body ?? this.read(path)
    this.seen.add(file)
    if (!text) return
    if (this.characters > MAX_TOTAL_CHARACTERS) {
      this.skipped.push(`${path}: the instructions before it already hold ${MAX_TOTAL_CHARACTERS} characters.`)
      return
    }
    const { within, userHome } = this.bounds
    const kept = sliceWhole(text, MAX_CHARACTERS)
    const title = within ? slashed(relative(within, path)) : `the person's own ${path.replace(userHome, '~')}`
    const rest = text.length > MAX_CHARACTERS ? '\n[Cut here. Read the file for the rest.]' : ''
    this.characters += kept.length
    this.sections.push({ file, imported, text: `# Instructions from ${title}\n\n${kept}${rest}` })
    for (const mention of mentionedPaths(kept)) {
      const target = mention.startsWith('~/') ? join(userHome, mention.slice(2)) : resolve(dirname(file), mention)
      if (statOf(target)?.isFile()) this.add(target, undefined, true)
      else if (/\.md$/i.test(mention)) this.skipped.push(`${path}: @${mention} does not exist.`)
    }
  }

  private read(path: string): string | undefined {
    const file = realPathOf(path)
    const stats = statOf(file)
    if (!stats?.isFile() || !stats.size) return undefined
    try {
      const refusal = stats.size > MAX_FILE_BYTES ? 'it is larger than 10 MB' : this.refusal(file)
      if (refusal) throw new Error(refusal)
      // A long one is cut rather than refused.
      return readText(file, 0).trim()
    } catch (error) {
      this.skipped.push(`${path} was not loaded as instructions: ${messageOf(error)}.`)
      return undefined
    }
  }

  private refusal(file: string): string | undefined {
    const { within } = this.bounds
    if (within && !isWithin(within, file)) return 'it is outside the repository'
    const spelled = `/${slashed(within ? relative(within, file) : file).toLowerCase()}/`
    const isPrivate =
      PRIVATE_PLACES.some((place) => spelled.includes(place)) || /\/\.offshoot\/[^/]*\.json\/$/.test(spelled)
    return isPrivate || isSecretFile(file) ? 'it may hold secrets' : undefined
  }
}
