import { join } from 'node:path'
import { z } from 'zod'
import type { ImportsView } from '../../../protocol/api/setup'
import { listRules } from '../../../protocol/permissions'
import { RecordFile, type WatchedFiles } from '../../../system/watched-files'
import type { Config } from '../config'
import { describeHook, type Hook, readHooks } from '../hooks/definitions'
import type { ConfigFiles } from '../settings/config-files'
import { PROJECT_CONFIG } from '../settings/trust'
import { editsToAdopt, findOffers } from './offers'
import type { OtherSettings, OtherTools } from './other-tools'

/** The rules and hooks in force from all places, what is on offer from other tools, and what was skipped. */
export class Imports {
  private readonly hooksByProject = new Map<string, Hook[]>()
  private declined?: RecordFile<boolean>

  constructor(
    private readonly config: Config,
    private readonly files: WatchedFiles,
    private readonly configFiles: ConfigFiles,
    private readonly others: OtherTools,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** They only tighten, so they need no trust. */
  ruleSets(project?: string) {
    return this.settingsFor(project).flatMap(({ file, tightening }) =>
      tightening.map((rules) => ({ name: file, rules, mayAllow: false })),
    )
  }

  /** Asked at every step of a run, so it is kept until the next message or change of settings. */
  hooks(project: string): Hook[] {
    const hooks = this.hooksByProject.get(project) ?? this.findHooks(project, [])
    this.hooksByProject.set(project, hooks)
    return hooks
  }

  forget(): void {
    this.hooksByProject.clear()
  }

  view(project?: string): ImportsView {
    this.files.refresh()
    const skipped = this.settingsFor(project).flatMap((settings) => settings.skipped)
    const hooks = this.findHooks(project, skipped).map(
      (hook) => describeHook(hook) + (hook.plugin ? ` (plugin ${hook.plugin.name})` : ''),
    )
    const offers = this.offers(project, skipped).map(({ id, kind, file, text }) => ({
      ...{ id, kind, file, text },
      declined: this.declinedOffers().entries.has(id),
    }))
    const rules = this.ruleSets(project).flatMap(({ name, rules }) =>
      listRules(rules).flatMap(({ tool, pattern, action }) =>
        action === 'allow' ? [] : { file: name, text: `${action} ${tool} ${pattern ?? '*'}` },
      ),
    )
    return { rules, hooks, offers, skipped }
  }

  /** Copies those named in `adopt` into the person's config, and stops asking about those in `decline`. */
  decide({ project, adopt, decline }: { project?: string; adopt: string[]; decline: string[] }): void {
    this.files.refresh()
    const chosen = this.offers(project, []).filter(({ id }) => adopt.includes(id))
    if (chosen.length) this.configFiles.edit(editsToAdopt(this.config.settings(), chosen))
    // An adopted one that the person later removes is not to be pressed on them again.
    this.declinedOffers().setAll([...adopt, ...decline].map((id) => [id, true]))
  }

  private offers(project: string | undefined, skipped: string[]) {
    const state = join(this.env.CLAUDE_CONFIG_DIR || this.config.userHome, '.claude.json')
    return findOffers(this.config.settings(), { others: this.others.own(), state, project }, skipped)
  }

  private declinedOffers(): RecordFile<boolean> {
    this.declined ??= new RecordFile(this.files, join(this.config.home, 'answered-offers.json'), z.boolean())
    return this.declined
  }

  private settingsFor(project?: string): OtherSettings[] {
    return [...this.others.own(), ...(project ? this.others.of(project) : [])]
  }

  private findHooks(project: string | undefined, skipped: string[]): Hook[] {
    const projects = [
      ...readHooks(this.configFiles.projectState(project)?.config?.settings.hooks, PROJECT_CONFIG, skipped),
      ...(project ? this.others.of(project).flatMap(({ hooks }) => hooks) : []),
    ]
    const all: Hook[] = [
      ...readHooks(this.config.settings().hooks, this.configFiles.file, skipped),
      ...projects.map((hook) => ({ ...hook, inProject: true })),
      ...this.config.sources
        .plugins(project)
        .flatMap(({ name, root, hooks, inProject }) =>
          hooks.map((hook) => ({ ...hook, inProject, plugin: { name, root } })),
        ),
    ]
    // One whose script has changed stays listed, or to edit a guard would be to switch it off.
    const trusted = all.flatMap((hook) => {
      if (!hook.inProject) return hook
      const trustedScripts = project && this.configFiles.trustedScripts(project, hook)
      return trustedScripts ? { ...hook, trustedScripts } : []
    })
    // The same hook in two files runs once.
    const identity = (hook: Hook) => [describeHook(hook), hook.if, hook.plugin?.root].join('\n')
    return trusted.filter((hook, index) => trusted.findIndex((other) => identity(other) === identity(hook)) === index)
  }
}
