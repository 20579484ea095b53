import { realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../../protocol/errors'
import { oneLine } from '../../../../protocol/text'
import { firstBytes } from '../../../../system/clip'
import { entriesOf, readText, statOf } from '../../../../system/files'
import { isWithin } from '../../../../system/paths'
import { isSecretFile } from '../../../../system/sensitive-paths'
import { readDocument } from '../../../config/agents/fields'
import { resource } from '../../../config/resources'
import { resultLimit } from '../../../runtime/history'
import type { RunContext } from '../../../runtime/prompt'
import { authorize } from '../../../runtime/requests'
import type { Tool } from '../../../runtime/tool'
import type { Skill } from './skills'

/** However many skills are installed, this is all that they add to a request. */
const LIST_BYTES = 4000
const DESCRIPTION_LENGTHS = [400, 160, 60]
const FILES_LISTED = 50
const NOTE_BYTES = 200

const input = z.object({
  name: z.string().min(1).max(300),
  file: z.string().optional().describe("A side file, relative to the skill's folder"),
  offset: z.int().min(0).optional().describe('Where to go on in a text that was cut'),
})

const PARAMETERS = {
  type: 'object',
  properties: {
    name: { type: 'string' },
    file: { type: 'string', description: input.shape.file.description },
    offset: { type: 'integer', description: input.shape.offset.description },
  },
  required: ['name'],
}

export function skillTool(
  skillsOf: (context: Pick<RunContext, 'project' | 'profile'>) => Promise<Skill[]>,
): Tool<z.infer<typeof input>> {
  return {
    input,
    async define({ name }, config, context) {
      const description = config.redact(`${resource('tools/skill')}\n\nSkills:\n${listSkills(await skillsOf(context))}`)
      return { name, description, parameters: PARAMETERS }
    },
    async run({ name, file, offset = 0 }, call) {
      const run = call.session.run()
      const skill = choose(await skillsOf(run), name)
      await authorize(call, { tool: 'skill', kind: 'plain', subject: skill.name })
      const whole = call.session.config.redact(file ? sideFile(skill, file) : await instructions(skill))
      const text = firstBytes(whole.slice(offset), resultLimit(run) - NOTE_BYTES)
      const next = offset + text.length
      if (next < whole.length) return { text: `${text}\n[Cut here. Call again with offset ${next} for the rest.]` }
      return { text: text || '[There is no more.]' }
    },
  }
}

/** Descriptions shrink until all fit; after that, skills are left to be searched for. */
function listSkills(skills: Skill[]): string {
  let list = ''
  for (const length of DESCRIPTION_LENGTHS) {
    list = skills.map(({ name, description }) => `- ${name}: ${oneLine(description, length)}`).join('\n')
    if (Buffer.byteLength(list) <= LIST_BYTES) return list
  }
  const lines = firstBytes(list, LIST_BYTES).split('\n').slice(0, -1)
  return [...lines, `${skills.length - lines.length} more are installed. Give keywords as the name to find one.`].join(
    '\n',
  )
}

function choose(skills: Skill[], wanted: string): Skill {
  const lower = wanted.trim().toLowerCase()
  const found =
    skills.find(({ name }) => name === wanted) ??
    skills.find(({ name, plugin }) => [name, `${plugin}:${name}`].some((form) => form.toLowerCase() === lower))
  if (found) return found
  const words = lower.split(/[\s,-]+/)
  const score = ({ name, description }: Skill) =>
    words.filter((word) => `${name} ${description}`.toLowerCase().includes(word)).length
  const closest = skills.toSorted((a, b) => score(b) - score(a)).slice(0, 10)
  throw new Refusal(`You have no skill "${wanted}". The closest are:\n${listSkills(closest) || 'none'}`)
}

async function instructions({ name, file, pluginRoot }: Skill): Promise<string> {
  const folder = dirname(file)
  const { body } = await readDocument(readText(file, statOf(file)?.size ?? 0))
  const places: Record<string, string | undefined> = { PLUGIN_ROOT: pluginRoot, SKILL_DIR: folder }
  const text = body.replace(/\$\{CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}/g, (written, place) => places[place] ?? written)
  const files = filesIn(folder, '', 0).filter((other) => other !== basename(file))
  const more = files.length > FILES_LISTED ? ', …' : ''
  const beside = files.length ? ` Side files: ${files.slice(0, FILES_LISTED).join(', ')}${more}` : ''
  return `Skill "${name}", in ${folder}.${beside}\n\n${text}`
}

function filesIn(folder: string, prefix: string, depth: number): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry)
    if (!statOf(path)?.isDirectory()) return prefix + entry
    const linked = realpathSync.native(path) !== join(realpathSync.native(folder), entry)
    return depth < 2 && !linked ? filesIn(path, `${prefix}${entry}/`, depth + 1) : []
  })
}

/** The home is hidden from `read`, so this is the one way into it, and it reaches no further than the skill's folder. */
function sideFile(skill: Skill, file: string): string {
  const folder = dirname(skill.file)
  const path = resolve(folder, file)
  const stats = statOf(path)
  const real = stats?.isFile() && realpathSync.native(path)
  if (!stats || !real || !isWithin(realpathSync.native(folder), real) || isSecretFile(real)) {
    throw new Refusal(`The skill "${skill.name}" has no file ${file}. Load the skill to see its files.`)
  }
  try {
    return readText(real, stats.size)
  } catch (error) {
    throw new Refusal(`${file} was not loaded: ${messageOf(error)}.`)
  }
}
