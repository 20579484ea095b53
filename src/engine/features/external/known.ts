import type { KnownAgentView } from '../../../protocol/api/external'

export const KNOWN_AGENTS: Omit<KnownAgentView, 'path'>[] = [
  {
    name: 'claude',
    title: 'Claude Agent',
    description: "Anthropic's coding agent, with its own tools and account.",
    command: 'claude-agent-acp',
    args: [],
    install: 'npm install -g @agentclientprotocol/claude-agent-acp',
  },
  {
    name: 'codex',
    title: 'Codex',
    description: "OpenAI's coding agent, with its own tools and account.",
    command: 'codex-acp',
    args: [],
    install: 'npm install -g @agentclientprotocol/codex-acp',
  },
  {
    name: 'gemini',
    title: 'Gemini CLI',
    description: "Google's coding agent, with its own tools. It needs a Gemini API key or a business account.",
    command: 'gemini',
    args: ['--acp'],
    install: 'npm install -g @google/gemini-cli',
  },
  {
    name: 'opencode',
    title: 'OpenCode',
    description: 'The OpenCode coding agent, with its own tools and providers.',
    command: 'opencode',
    args: ['acp'],
    install: 'npm install -g opencode-ai',
  },
]
