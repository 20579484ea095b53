import { join } from 'node:path'
import type { TrustView } from '../../../protocol/api/setup'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { realPathOf } from '../../../system/files'
import type { Watched, WatchedFiles } from '../../../system/watched-files'
import type { OtherTools } from '../imports/other-tools'
import { editConfig, type SettingEdit } from './config-edit'
import { type ConfigFile, type ConfigState, readConfig } from './config-parse'
import { LastGood } from './last-good'
import { applyProject } from './project-settings'
import { describeProgram, PROJECT_CONFIG, type Program, programsOf, TrustDecisions, trustItems } from './trust'

interface Project {
  root: string
  /** False if its `.offshoot` is the user's own. */
  ownConfig: boolean
  /** Watched from when the project is first trusted. */
  file?: Watched<ConfigState>
  merged?: { user: Settings; config: ConfigFile; settings: Settings }
}

/** The user's config file, and those of the projects that they trust. */
export class ConfigFiles {
  readonly file: string
  private readonly user: Watched<ConfigState>
  private readonly decisions: TrustDecisions
  private readonly projects = new Map<string, Project>()
  private defaults?: Settings

  constructor(
    private readonly files: WatchedFiles,
    private readonly home: string,
    private readonly userHome: string | undefined,
    private readonly others: OtherTools,
  ) {
    this.file = join(home, 'config.json')
    this.user = watchConfig(files, home, this.file)
    this.decisions = new TrustDecisions(files, home)
  }

  /** The same object until something changes. */
  settings(folder?: string): Settings {
    const user = this.user.current.config?.settings ?? this.defaultSettings()
    const config = this.projectState(folder)?.config
    if (!folder || !config) return user
    const project = this.project(folder)
    if (project.merged?.user !== user || project.merged.config !== config) {
      project.merged = { user, config, settings: applyProject(user, config) }
    }
    return project.merged.settings
  }

  /** Of the files that apply, the user's first. */
  states(folder?: string): ConfigState[] {
    return [this.user.current, this.projectState(folder)].filter((state) => state !== undefined)
  }

  /** Absent until the project is trusted. */
  projectState(folder: string | undefined): ConfigState | undefined {
    if (!folder || !this.trusted(folder)) return undefined
    const project = this.project(folder)
    if (project.ownConfig) project.file ??= watchConfig(this.files, this.home, join(project.root, PROJECT_CONFIG))
    return project.file?.current
  }

  edit(edits: SettingEdit[]): void {
    editConfig(this.file, edits)
    this.user.reload()
  }

  trusted(folder: string): boolean {
    return this.decisions.get(this.project(folder).root) === true
  }

  trustView(folder: string): TrustView {
    const { root, ownConfig } = this.project(folder)
    // What lies in the user's home loads as theirs.
    const programs = this.programs(root)
    const hooks = programs.filter((program) => 'event' in program).map(describeProgram)
    const items = this.isUserHome(root) ? [] : [...hooks, ...trustItems(root, ownConfig)]
    const decision = this.decisions.get(root)
    if (!items.length) return { state: 'not-needed', items }
    const changed = decision ? programs.filter((program) => !this.trusts(root, program)).map(describeProgram) : []
    if (changed.length) return { state: 'undecided', items, changed }
    return { state: decision === undefined ? 'undecided' : decision ? 'trusted' : 'declined', items }
  }

  setTrust(folder: string, trusted: boolean, remember: boolean): void {
    this.decisions.set(this.project(folder).root, trusted, remember, this.programs(folder))
  }

  trusts(folder: string, program: Program): boolean {
    return !!this.trustedScripts(folder, program) && this.decisions.coversScripts(this.project(folder).root, program)
  }

  /** Digests of the scripts that it may start. Undefined if its entry is not trusted. */
  trustedScripts(folder: string, program: Program): string[] | undefined {
    const { root } = this.project(folder)
    const isCovered = this.decisions.covers(root, program, () => this.programs(folder))
    return isCovered ? this.decisions.trustedScripts(root, program) : undefined
  }

  private programs(folder: string): Program[] {
    const { root, ownConfig } = this.project(folder)
    return this.isUserHome(root) ? [] : programsOf(root, ownConfig, this.others.of(root))
  }

  /** A real path is looked up without touching the disk. A link is resolved each time, since it may lead elsewhere now. */
  private project(folder: string): Project {
    const root = this.projects.has(folder) ? folder : realPathOf(folder)
    let project = this.projects.get(root)
    if (!project) {
      const ownConfig = !this.isUserHome(root) && realPathOf(join(root, '.offshoot')) !== realPathOf(this.home)
      project = { root, ownConfig }
      this.projects.set(root, project)
    }
    return project
  }

  private isUserHome(root: string): boolean {
    return !!this.userHome && root === realPathOf(this.userHome)
  }

  private defaultSettings(): Settings {
    this.defaults ??= settingsSchema.parse({})
    return this.defaults
  }
}

function watchConfig(files: WatchedFiles, home: string, path: string): Watched<ConfigState> {
  const lastGood = new LastGood(home, path)
  return files.watch<ConfigState>(path, (previous) => {
    const { text, config, problems } = readConfig(path)
    if (problems.length) return { config: previous?.config ?? lastGood.restore(text), problems }
    lastGood.save(config)
    return { config, problems }
  })
}
