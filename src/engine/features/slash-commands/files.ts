import { dirname, relative, sep } from 'node:path'
import { messageOf, Refusal } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import { readText, statOf } from '../../../system/files'
import { type Keys, readFrontMatter } from '../../../system/front-matter'
import { firstSentence } from '../../config/agents/definition'
import { type AgentFile, findAgentFiles } from '../../config/agents/sources'
import type { Config } from '../../config/config'
import type { Extensions } from '../extensions/extensions'
import type { CommandSource, Expansion, PromptCommand } from './registry'
import { fillTemplate } from './template'

const plain = (key: string) => key.toLowerCase().replace(/[-_]/g, '')

/** Fields of other programs that have no effect here, each with what happens instead. */
const UNUSED = new Map([
  ['allowedtools', 'your rules and mode decide what runs'],
  ['model', "the conversation's model answers"],
  ['agent', "the conversation's agent answers"],
  ['context', 'it runs in the conversation'],
  ['subtask', 'it runs in the conversation'],
  ['hooks', 'hooks come from settings and plugins'],
  ['arguments', 'use $1, $2 and so on'],
])

const KEYS: Keys = {
  kindOf: (key) =>
    plain(key) === 'description'
      ? 'description'
      : plain(key) === 'argumenthint'
        ? 'prose'
        : UNUSED.has(plain(key))
          ? 'plain'
          : undefined,
  areFrontMatter: (keys) => keys.length > 1 && keys.some((key) => plain(key) === 'description'),
}

type Summary = Pick<PromptCommand, 'description' | 'argument' | 'warnings'>

/** Markdown files in `commands/` folders. They are found anew each time, and read again only when they change. */
export function commandFiles({ sources }: Config): CommandSource {
  const read = new Map<string, { stamp: string; summary: Promise<Summary> }>()
  const summaryOf = (found: AgentFile) => {
    let known = read.get(found.file)
    if (known?.stamp !== found.stamp) known = { stamp: found.stamp, summary: summarise(found) }
    read.set(found.file, known)
    return known.summary
  }
  return (project) =>
    Promise.all(
      sources.commandFolders(project).flatMap((folder) =>
        findAgentFiles([folder])
          .filter(({ name }) => name.toLowerCase() !== 'readme')
          .map(async (found): Promise<PromptCommand> => {
            const { file, source, plugin } = found
            const above = file === folder.path ? [] : relative(folder.path, dirname(file)).split(sep)
            const parts = [plugin?.name ?? '', ...above, found.name].filter(Boolean).map(typeable)
            return {
              name: parts.join(':'),
              aliases: parts.map((_, index) => parts.slice(index).join(':')),
              ...{ source, file, plugin: plugin?.name },
              ...(await summaryOf(found)),
              expand: (argument) => expand(file, argument, plugin?.root),
            }
          }),
      ),
    )
}

export function skillCommands(extensions: Extensions): CommandSource {
  return async (project) =>
    (await extensions.skills(project)).map(({ name, description, file, plugin, pluginRoot, problem }) => ({
      name: typeable(name),
      aliases: plugin ? [typeable(`${plugin}:${name}`)] : [],
      ...{ description, file, plugin, source: 'skill' },
      warnings: problem && !description ? [problem] : [],
      async expand(argument) {
        const expansion = await expand(file, argument, pluginRoot)
        return { ...expansion, text: `Follow the skill "${name}", in ${dirname(file)}.\n\n${expansion.text}` }
      },
    }))
}

function typeable(name: string): string {
  return name.replace(/[^\p{L}\p{N}_.:-]+/gu, '-').replace(/^[.:-]+/, '') || 'command'
}

async function summarise({ file, size }: AgentFile): Promise<Summary> {
  try {
    const { values, body, warnings } = await readFrontMatter(readText(file, size), KEYS)
    const fields = Object.entries(values ?? {})
    const text = (name: string) => oneLine(String(fields.find(([key]) => plain(key) === name)?.[1] ?? ''), 300)
    const unused = fields.filter(([key]) => UNUSED.has(plain(key)))
    return {
      description: text('description') || oneLine(firstSentence(body), 300),
      argument: text('argumenthint') ? { hint: text('argumenthint') } : undefined,
      warnings: [...warnings, ...unused.map(([key]) => `Its "${key}" is skipped: ${UNUSED.get(plain(key))}.`)],
    }
  } catch (error) {
    return { description: '', warnings: [`It was not loaded: ${messageOf(error)}.`] }
  }
}

async function expand(file: string, argument: string, pluginRoot: string | undefined): Promise<Expansion> {
  try {
    const { body } = await readFrontMatter(readText(file, statOf(file)?.size ?? 0), KEYS)
    if (!body) throw new Error('it has no text below its front matter')
    const places: Record<string, string | undefined> = { PLUGIN_ROOT: pluginRoot, SKILL_DIR: dirname(file) }
    const text = body.replace(/\$\{CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}/g, (written, place) => places[place] ?? written)
    return fillTemplate(text, argument)
  } catch (error) {
    throw new Refusal(`${file} was not loaded: ${messageOf(error)}.`)
  }
}
