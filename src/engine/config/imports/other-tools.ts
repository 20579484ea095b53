import { join, resolve } from 'node:path'
import { getNodeValue } from 'jsonc-parser'
import { messageOf } from '../../../protocol/errors'
import type { RuleSet } from '../../../protocol/permissions'
import { oneLine, plural } from '../../../protocol/text'
import { lineAt, parseJson } from '../../../system/documents'
import { readText, statOf } from '../../../system/files'
import { repositoryOf } from '../../../system/instructions'
import { OPENCODE_FILES } from '../../../system/sensitive-paths'
import type { Watched, WatchedFiles } from '../../../system/watched-files'
import { type Rule, toRuleSet } from '../agents/rights'
import { type Hook, readHooks } from '../hooks/definitions'
import { type Anchor, claudeRules, openCodeRules } from './rules'

/** What a settings file of Claude Code or OpenCode comes to here. */
export interface OtherSettings {
  file: string
  /** Its `deny` and `ask` rules, which apply as they are. The sets are judged apart, and the strictest wins. */
  tightening: RuleSet[]
  /** Of the person's own file. They count once adopted. */
  allowed: Rule[]
  hooks: Hook[]
  /** OpenCode's `mcp` block. */
  servers?: unknown
  skipped: string[]
}

type Values = Record<string, unknown>
type Format = (values: Values, file: string, anchor: Anchor) => OtherSettings

/** Keeps those files loaded, since every tool call is judged by them. */
export class OtherTools {
  private readonly watched = new Map<string | undefined, Watched<OtherSettings>[]>()

  constructor(
    private readonly files: WatchedFiles,
    private readonly userHome: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** The person's own. */
  own(): OtherSettings[] {
    return this.current(undefined, () => {
      const claude = resolve(this.env.CLAUDE_CONFIG_DIR || join(this.userHome, '.claude'))
      const opencode = join(this.env.XDG_CONFIG_HOME || join(this.userHome, '.config'), 'opencode')
      return [
        ...['settings.json', 'settings.local.json'].map((name) =>
          this.watch(join(claude, name), fromClaude, { root: claude }),
        ),
        ...OPENCODE_FILES.map((name) => this.watch(join(opencode, name), fromOpenCode, { root: opencode })),
      ]
    })
  }

  /** Those of the project and of its repository's root, trusted or not. */
  of(project: string): OtherSettings[] {
    return this.current(project, () =>
      [...new Set([repositoryOf(project), project])]
        .filter((root) => root !== this.userHome)
        .flatMap((root) => [
          ...['settings.json', 'settings.local.json'].map((name) =>
            this.watch(join(root, '.claude', name), fromClaude, { root, project }),
          ),
          ...OPENCODE_FILES.flatMap((name) => [join(root, name), join(root, '.opencode', name)]).map((file) =>
            this.watch(file, fromOpenCode, { root, project }),
          ),
        ]),
    )
  }

  private current(project: string | undefined, begin: () => Watched<OtherSettings>[]): OtherSettings[] {
    const watched = this.watched.get(project) ?? begin()
    this.watched.set(project, watched)
    return watched.map(({ current }) => current)
  }

  /** A slip in a file must not lift its deny rules: the earlier ones stay, beside all that can still be read. */
  private watch(file: string, format: Format, anchor: Anchor): Watched<OtherSettings> {
    return this.files.watch<OtherSettings>(file, (previous) => {
      const nothing = { file, tightening: [], allowed: [], hooks: [], skipped: [] }
      const stats = statOf(file)
      if (!stats?.isFile() || !stats.size) return nothing
      try {
        const text = readText(file, stats.size)
        const { root, error } = parseJson(text)
        const read = format(structuredClone(Object(root && getNodeValue(root))), file, anchor)
        if (!error) return read
        const problem = `${file}:${lineAt(text, error.offset)}: ${error.message} Some of it may be skipped.`
        return {
          ...read,
          tightening: [...new Set([...(previous?.tightening ?? []), ...read.tightening])],
          skipped: [problem, ...read.skipped],
        }
      } catch (error) {
        return { ...(previous ?? nothing), skipped: [`${file} was not loaded: ${messageOf(error)}.`] }
      }
    })
  }
}

const fromClaude: Format = ({ permissions, hooks, disableAllHooks, enabledPlugins, ...others }, file, anchor) => {
  const skipped: string[] = []
  const { allow, ask, deny, ...otherPermissions }: Values = Object(permissions)
  const read = (list: unknown, action: Rule['action']) =>
    [list ?? []].flat().flatMap((written) => {
      const rules = claudeRules(String(written), action, anchor)
      if (typeof rules !== 'string') return rules
      skipped.push(`${file}: the ${action} rule ${oneLine(String(written), 100)} is skipped: ${rules}.`)
      return []
    })
  const tightening = [read(ask, 'ask'), read(deny, 'deny')].filter(({ length }) => length).map(toRuleSet)
  const allowed = anchor.project ? [] : read(allow, 'allow')
  const found = disableAllHooks === true ? [] : readHooks(hooks, file, skipped)
  if (anchor.project) skipped.push(...projectAllows(file, [allow ?? []].flat().length))
  if (hooks && disableAllHooks === true) skipped.push(`${file}: its hooks are skipped: it sets disableAllHooks.`)
  const plugins = Object.entries(Object(enabledPlugins)).flatMap(([name, on]) => (on ? name : []))
  if (plugins.length)
    skipped.push(`${file}: these plugins are skipped unless you install them in Offshoot: ${plugins.join(', ')}.`)
  skipped.push(
    ...unusedKeys(file, [...Object.keys(others), ...Object.keys(otherPermissions).map((key) => `permissions.${key}`)]),
  )
  return { file, tightening, allowed, hooks: found, skipped }
}

const fromOpenCode: Format = (values, file, { project }) => {
  const { tools, permission, permissions, mcp, ...others } = values
  const skipped: string[] = []
  const rules = openCodeRules(values, (rule, reason) => skipped.push(`${file}: ${rule} is skipped: ${reason}.`))
  const allowed = rules.filter(({ action }) => action === 'allow')
  if (project) skipped.push(...projectAllows(file, allowed.length))
  if (project && mcp) skipped.push(`${file}: its MCP servers are skipped: a project's come from .mcp.json.`)
  skipped.push(...unusedKeys(file, Object.keys(others)))
  // Its allow rules stay in the set as exceptions to its denies. They allow nothing there.
  const tightening = rules.length > allowed.length ? [toRuleSet(rules)] : []
  return { file, tightening, allowed: project ? [] : allowed, hooks: [], servers: mcp, skipped }
}

function projectAllows(file: string, count: number): string[] {
  return count ? [`${file}: ${plural(count, 'allow rule')} skipped: a project's rules can only tighten.`] : []
}

function unusedKeys(file: string, keys: string[]): string[] {
  const unused = keys.filter((key) => key !== '$schema')
  return unused.length
    ? [`${file}: skipped, since Offshoot has its own settings: ${oneLine(unused.join(', '), 400)}.`]
    : []
}
