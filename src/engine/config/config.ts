import type { Served } from '../../protocol/api/endpoint'
import type { SettingsView, setupApi } from '../../protocol/api/setup'
import { Refusal } from '../../protocol/errors'
import { listRules, type RuleSet } from '../../protocol/permissions'
import type { Settings } from '../../protocol/settings'
import type { KeyDigest } from '../../system/key-digests'
import { WatchedFiles } from '../../system/watched-files'
import { AgentCatalog } from './agents/catalog'
import { externalAgents } from './agents/external'
import { userHomeOf } from './home'
import { Imports } from './imports/imports'
import { OtherTools } from './imports/other-tools'
import { Keychain } from './models/keychain'
import { readLocalServer } from './models/local-servers'
import { ModelFinder } from './models/model-finder'
import { Models } from './models/models'
import { keyVariables, listProviders, VARIABLE } from './models/providers'
import { StoredKeys } from './models/stored-keys'
import { Sources } from './plugins/sources'
import { deadRules, describeDeadRule } from './rules/dead-rules'
import { CommandEnvironment } from './secrets/command-environment'
import { redactSecrets, Secrets } from './secrets/secrets'
import { editsToAdd } from './settings/config-edit'
import { ConfigFiles } from './settings/config-files'
import { ignoredKeys, overrides } from './settings/project-settings'
import { PROJECT_CONFIG, type Program } from './settings/trust'
import { CloudCredentials, cloudSecrets } from './sign-in/cloud'
import { SavedSignIns } from './sign-in/saved'

interface ConfigOptions {
  /** Offshoot's home, which exists. */
  home: string
  env: NodeJS.ProcessEnv
  /** Settings, keys, trust or agents changed. Never called during construction. */
  onChange(): void
}

const NO_RULES: RuleSet = {}

/** All that the person has set up: settings, trust, models, keys, agents and plugins, and the environment that commands get. */
export class Config {
  readonly home: string
  readonly userHome: string
  readonly models: Models
  readonly agents: AgentCatalog
  readonly sources: Sources
  readonly imports: Imports
  readonly signIns: SavedSignIns
  private readonly files: WatchedFiles
  private readonly configFiles: ConfigFiles
  private readonly keys: StoredKeys
  private readonly environment: CommandEnvironment
  private readonly secrets: Secrets
  private finder: ModelFinder

  constructor(private readonly options: ConfigOptions) {
    const { home, env } = options
    this.home = home
    this.userHome = userHomeOf(env)
    this.secrets = new Secrets(env)
    this.files = new WatchedFiles(() => {
      this.finder = this.readProviders()
      this.imports.forget()
      options.onChange()
    })
    const others = new OtherTools(this.files, this.userHome, env)
    this.configFiles = new ConfigFiles(this.files, home, env.HOME ?? env.USERPROFILE, others)
    this.imports = new Imports(this, this.files, this.configFiles, others, env)
    this.keys = new StoredKeys(this.files, home, new Keychain(env), () => this.secrets.addKeys(this.keys.known(), []))
    this.environment = new CommandEnvironment(env)
    this.finder = this.readProviders()
    this.signIns = new SavedSignIns(this.keys, this.files, home)
    this.models = new Models(
      () => this.finder,
      (project) => this.settings(project),
      this.keys,
      this.signIns,
      new CloudCredentials(env, (secrets) => this.secrets.addKeys(secrets, [])),
    )
    this.sources = new Sources(home, this.userHome, this)
    this.agents = new AgentCatalog({
      home,
      userHome: this.userHome,
      trusted: (project) => this.trusted(project),
      configured: (project) => this.settings(project).agent,
      pluginFolders: (project) => this.sources.agentFolders(project),
      // As another engine's external agent it offers none, or it could start itself without end.
      external: async (project) => (env.OFFSHOOT_SUBAGENT ? [] : externalAgents(this, project)),
      onChange: options.onChange,
    })
  }

  /** With a trusted project's laid on top. `permission` is always the user's own. The same object until a change. */
  settings(project?: string): Settings {
    return this.configFiles.settings(project)
  }

  /** Judged separately from the user's. Empty until the project is trusted. */
  projectRules(project: string): RuleSet {
    return this.configFiles.projectState(project)?.config?.settings.permission ?? NO_RULES
  }

  /** Every set of rules that binds all runs in the project. */
  ruleSets(project?: string): { name: string; rules: RuleSet; mayAllow: boolean }[] {
    return [
      { name: 'your config', rules: this.settings().permission, mayAllow: true },
      { name: "the project's config", rules: project ? this.projectRules(project) : NO_RULES, mayAllow: false },
      ...this.imports.ruleSets(project),
    ]
  }

  /** Whether the project is trusted, and this hook or server of its was there, as it is now, when the person said so. */
  trusts(project: string, program: Program): boolean {
    return this.configFiles.trusts(project, program)
  }

  /** What is wrong with the config files as they are on disk now. */
  problems(project?: string): string[] {
    this.files.refresh()
    return this.configFiles.states(project).flatMap((state) => state.problems)
  }

  /** Call before starting work. Refuses if a config file is broken and has no last good version to go by. */
  assertUsable(project?: string): void {
    this.files.refresh()
    const problems = this.configFiles.states(project).flatMap((state) => (state.config ? [] : state.problems))
    if (problems.length) throw new Refusal(`Fix the settings file first:\n${problems.join('\n')}`)
    this.keys.readAll()
    this.imports.forget()
  }

  trusted(project: string): boolean {
    return this.configFiles.trusted(project)
  }

  /** Replaces every provider key that is known. */
  redact(text: string): string {
    return this.secrets.redactKeys(text)
  }

  /** As `redact`, for every string in a JSON value. */
  redactAll<T>(value: T): T {
    const json = JSON.stringify(value)
    const redacted = this.redact(json)
    return redacted === json ? value : JSON.parse(redacted)
  }

  /** For a result that nobody approved: replaces the environment's secrets, the project's, and all that is shaped like one. */
  redactUnapproved(text: string, ofProject: string[]): string {
    return redactSecrets(text, [...this.secrets.ofEnvironment(), ...ofProject])
  }

  /** Of every provider key that is known. */
  keyDigests(): KeyDigest[] {
    return this.secrets.keyDigests()
  }

  /** Replaces each `{env:NAME}`, and refuses if one is not set. */
  expand(text: string): string {
    return text.replace(VARIABLE, (_, name: string) => {
      const value = this.options.env[name]
      if (value === undefined) throw new Refusal(`The environment variable ${name} is not set.`)
      return value
    })
  }

  /** The whole environment for a command or a server, with `extra` added. */
  commandEnvironment(extra: Record<string, string> = {}): Promise<Record<string, string>> {
    return this.environment.build((name, value) => this.secrets.isKeyVariable(name, value), extra)
  }

  /** The same for a command that nobody approved. It gets no secret but those that `sandbox.env` names. */
  cleanEnvironment(extra: Record<string, string> = {}): Promise<Record<string, string>> {
    return this.environment.build(this.withheldUnlessApproved(), extra)
  }

  /** Another machine's environment, by the same rules. */
  withoutWithheld(env: Record<string, string>, isUnapproved: boolean): Record<string, string> {
    const isWithheld = isUnapproved ? this.withheldUnlessApproved() : this.secrets.isKeyVariable.bind(this.secrets)
    return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isWithheld(name, value)))
  }

  private withheldUnlessApproved() {
    const { secrets } = this
    const passed = this.settings().sandbox.env
    return (name: string, value: string) =>
      secrets.isKeyVariable(name, value) || (!passed.includes(name) && secrets.isSecretVariable(name, value))
  }

  readonly endpoints: Served<Omit<typeof setupApi, 'agents'>> = {
    settings: ({ project }) => this.settingsView(project),
    setSetting: (edit) => this.configFiles.edit([edit]),
    addRule: (rule) => {
      this.files.refresh()
      this.configFiles.edit(editsToAdd(this.settings().permission, rule))
    },
    models: ({ project }) => {
      this.files.refresh()
      return this.models.view(project)
    },
    setKey: ({ provider, key }) => this.setKey(provider, key),
    addLocalServer: ({ id, baseUrl }) => this.addLocalServer(id, baseUrl),
    trust: ({ project }) => {
      this.files.refresh()
      return this.configFiles.trustView(project)
    },
    setTrust: ({ project, trusted, remember }) => {
      this.configFiles.setTrust(project, trusted, remember)
      this.imports.forget()
      this.options.onChange()
    },
  }

  close(): void {
    this.agents.close()
    this.files.close()
    this.environment.close()
  }

  private readProviders(): ModelFinder {
    const { env } = this.options
    const providers = listProviders(this.settings().providers, env, this.keys)
    const variables = keyVariables(providers)
    const values = [...providers.map(({ secret }) => secret), ...variables.map((name) => env[name])]
    this.secrets.addKeys([...values, ...this.keys.known(), ...cloudSecrets(this.settings(), providers, env)], variables)
    return new ModelFinder(providers)
  }

  private settingsView(project: string | undefined): SettingsView {
    const problems = this.problems(project)
    const settings = this.settings(project)
    const projectConfig = this.configFiles.projectState(project)?.config
    const providers = Object.entries(settings.providers).map(([id, { apiKey, ...rest }]) => [id, rest])
    const own = deadRules(listRules(settings.permission))
    const projects = deadRules(listRules(projectConfig?.settings.permission ?? NO_RULES), { onlyTightens: true })
    return {
      settings: { ...settings, providers: Object.fromEntries(providers) },
      file: this.configFiles.file,
      problems,
      ignored: projectConfig ? ignoredKeys(projectConfig, settings) : [],
      overridden: projectConfig ? overrides(this.settings(), settings) : [],
      deadRules: own,
      ruleWarnings: {
        user: own.map((rule) => `${this.configFiles.file}: ${describeDeadRule(rule)}`),
        project: projects.map((rule) => `${PROJECT_CONFIG}: ${describeDeadRule(rule)}`),
      },
    }
  }

  private async setKey(id: string, key: string | null): Promise<void> {
    this.files.refresh()
    const provider = this.finder.provider(id)
    if (key === null) return this.keys.remove(provider?.id ?? id)
    if (!provider) throw new Refusal(`There is no provider "${id}". Add it under "providers" in config.json first.`)
    if (provider.signIn === 'plan') throw new Refusal(`${provider.name} takes no key. Sign in instead.`)
    if (/[^!-~]/.test(key)) throw new Refusal('A key has no spaces, line breaks or special characters. Copy it again.')
    if (provider.own.apiKey && provider.secret) {
      throw new Refusal(`${this.configFiles.file} sets providers.${provider.id}.apiKey. Change or remove it there.`)
    }
    await this.keys.set(provider.id, key)
  }

  private async addLocalServer(id: string, baseUrl: string): Promise<string[]> {
    this.files.refresh()
    const earlier = this.finder.provider(id)
    if (earlier?.builtIn) throw new Refusal(`"${id}" is a built-in provider. Give the server another name.`)
    const key = earlier?.secret ?? (await this.keys.get(id)) ?? undefined
    const entry = await readLocalServer(id, baseUrl, { own: earlier?.own, key })
    const path = ['providers', id]
    // Field by field, an entry that exists keeps its key and comments.
    const fields = Object.entries(entry).map(([field, value]) => ({ path: [...path, field], value }))
    this.configFiles.edit(fields)
    return entry.models.map((model) => `${id}/${model.id}`)
  }
}
