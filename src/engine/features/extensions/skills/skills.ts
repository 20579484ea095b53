import { basename, dirname, join } from 'node:path'
import type { SkillView } from '../../../../protocol/api/extensions'
import { messageOf } from '../../../../protocol/errors'
import { oneLine } from '../../../../protocol/text'
import { entriesOf, fingerprint, readText, statOf } from '../../../../system/files'
import { splitFrontMatter } from '../../../../system/front-matter'
import { firstSentence } from '../../../config/agents/definition'
import { AGENT_KEYS, Fields, readDocument } from '../../../config/agents/fields'
import type { SkillFolder } from '../../../config/plugins/sources'

const MAX_DEPTH = 4
const ONLY_BY_HAND = /^disable-model-invocation:\s*["']?true/im

export type Skill = SkillView & Pick<SkillFolder, 'pluginRoot'>
type Summary = Pick<Skill, 'name' | 'description' | 'problem'>

/** Finds skills anew each time, and reads again only those that changed. */
export class SkillReader {
  readonly #read = new Map<string, { stamp: string; summary: Promise<Summary> }>()

  /** Where names clash the earlier folder wins, but a plugin's skill is kept as `plugin:name`. */
  async list(folders: SkillFolder[]): Promise<Skill[]> {
    const skills = new Map<string, Skill>()
    const entered = new Set<string>()
    for (const { path, ...origin } of folders) {
      for (const file of skillFiles(path, entered, 0)) {
        const summary = await this.#summary(file)
        const name = skills.has(summary.name) && origin.plugin ? `${origin.plugin}:${summary.name}` : summary.name
        if (!skills.has(name)) skills.set(name, { ...origin, ...summary, name, file })
      }
    }
    return [...skills.values()]
  }

  #summary(file: string): Promise<Summary> {
    const stats = statOf(file)
    const stamp = stats ? fingerprint(stats) : ''
    let read = this.#read.get(file)
    if (read?.stamp !== stamp) read = { stamp, summary: summarise(file, stats?.size ?? 0) }
    this.#read.set(file, read)
    return read.summary
  }
}

function skillFiles(folder: string, entered: Set<string>, depth: number): string[] {
  const stats = statOf(folder)
  if (!stats?.isDirectory() || depth > MAX_DEPTH || entered.has(`${stats.dev}:${stats.ino}`)) return []
  entered.add(`${stats.dev}:${stats.ino}`)
  const entries = entriesOf(folder).map((entry) => join(folder, entry))
  const file = entries.find((entry) => basename(entry).toLowerCase() === 'skill.md' && statOf(entry)?.isFile())
  return file ? [file] : entries.flatMap((entry) => skillFiles(entry, entered, depth + 1))
}

async function summarise(file: string, size: number): Promise<Summary> {
  const folderName = oneLine(basename(dirname(file)), 100)
  try {
    const text = readText(file, size)
    const { values, body } = await readDocument(text)
    const fields = new Fields(values ?? {})
    const byHand = ONLY_BY_HAND.test(splitFrontMatter(text, AGENT_KEYS)?.block ?? '')
    return {
      name: oneLine(fields.text('name') ?? '', 100) || folderName,
      description: oneLine(fields.text('description') || firstSentence(body), 1024),
      problem: byHand ? 'Its disable-model-invocation field keeps it from agents.' : undefined,
    }
  } catch (error) {
    return { name: folderName, description: '', problem: `It was not loaded: ${messageOf(error)}.` }
  }
}
