import type { Api, Model } from '@earendil-works/pi-ai'
import { CHATGPT } from '../../../protocol/models'

export type CatalogueEntry = Model<Api>

export interface BuiltInProvider {
  name: string
  /** Where its key usually is. */
  variables: string[]
  /** Its current models: first the default, then a cheap one. */
  featured: string[]
  /** It serves models that others make. */
  reseller?: boolean
  /** It can be signed in to in the browser: for a key, or for a plan that takes no key. */
  signIn?: 'key' | 'plan'
  /** Without a key it takes its cloud's usual credentials. Those are often there for other work, so it has to be asked for. */
  cloud?: boolean
  addressFrom?(env: NodeJS.ProcessEnv): string | undefined
  load(): Promise<Record<string, CatalogueEntry>>
}

/** The model library's providers that we offer. The first with a key gives the default model. */
const PROVIDERS: Record<string, BuiltInProvider> = {
  anthropic: {
    name: 'Anthropic',
    variables: ['ANTHROPIC_API_KEY'],
    featured: ['claude-sonnet-5-6', 'claude-haiku-5-5', 'claude-opus-5-6', 'claude-fable-5-2'],
    addressFrom: (env) => env.ANTHROPIC_BASE_URL,
    load: async () => (await import('@earendil-works/pi-ai/providers/anthropic.models')).ANTHROPIC_MODELS,
  },
  [CHATGPT]: {
    name: 'ChatGPT plan',
    variables: [],
    featured: ['gpt-6.2-sol', 'gpt-6-luna'],
    reseller: true,
    signIn: 'plan',
    async load() {
      const { OPENAI_MODELS } = await import('@earendil-works/pi-ai/providers/openai.models')
      const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
      const current = Object.values(OPENAI_MODELS).filter(({ id }) => /^gpt-[6-9]/.test(id))
      return Object.fromEntries(current.map((entry) => [entry.id, { ...entry, cost }]))
    },
  },
  openai: {
    name: 'OpenAI',
    variables: ['OPENAI_API_KEY'],
    featured: ['gpt-6.2-sol', 'gpt-6-luna', 'gpt-6.3-astra', 'gpt-6.1-terra'],
    addressFrom: (env) => env.OPENAI_BASE_URL,
    load: async () => (await import('@earendil-works/pi-ai/providers/openai.models')).OPENAI_MODELS,
  },
  google: {
    name: 'Google',
    variables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    // A free key has no quota for Pro.
    featured: ['gemini-flash-latest', 'gemini-flash-lite-latest', 'gemini-pro-latest'],
    // By custom this variable leaves out the version.
    addressFrom: ({ GOOGLE_GEMINI_BASE_URL: url }) =>
      url?.replace(/(?<=.)(\/v1\w*)?\/*$/, (_, version = '/v1beta') => version),
    load: async () => (await import('@earendil-works/pi-ai/providers/google.models')).GOOGLE_MODELS,
  },
  openrouter: {
    name: 'OpenRouter',
    variables: ['OPENROUTER_API_KEY'],
    signIn: 'key',
    featured: [
      'anthropic/claude-sonnet-5.6',
      'anthropic/claude-haiku-5.5',
      'anthropic/claude-opus-5.6',
      'openai/gpt-6.2-sol',
      'openai/gpt-6-luna',
      'google/gemini-3.8-flash',
    ],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/openrouter.models')).OPENROUTER_MODELS,
  },
  xai: {
    name: 'xAI',
    variables: ['XAI_API_KEY'],
    featured: ['grok-4.7'],
    load: async () => (await import('@earendil-works/pi-ai/providers/xai.models')).XAI_MODELS,
  },
  deepseek: {
    name: 'DeepSeek',
    variables: ['DEEPSEEK_API_KEY'],
    featured: ['deepseek-v4-pro', 'deepseek-flash'],
    load: async () => (await import('@earendil-works/pi-ai/providers/deepseek.models')).DEEPSEEK_MODELS,
  },
  mistral: {
    name: 'Mistral',
    variables: ['MISTRAL_API_KEY'],
    featured: ['mistral-large-latest', 'mistral-small-latest'],
    load: async () => (await import('@earendil-works/pi-ai/providers/mistral.models')).MISTRAL_MODELS,
  },
  meta: {
    name: 'Meta',
    variables: ['META_API_KEY'],
    featured: ['muse-spark-1.3'],
    load: async () => (await import('@earendil-works/pi-ai/providers/meta.models')).META_MODELS,
  },
  moonshotai: {
    name: 'Moonshot AI',
    variables: ['MOONSHOT_API_KEY'],
    featured: ['kimi-k3.1-pro'],
    load: async () => (await import('@earendil-works/pi-ai/providers/moonshotai.models')).MOONSHOTAI_MODELS,
  },
  'kimi-coding': {
    name: 'Kimi For Coding',
    variables: ['KIMI_API_KEY'],
    featured: ['kimi-for-coding'],
    load: async () => (await import('@earendil-works/pi-ai/providers/kimi-coding.models')).KIMI_CODING_MODELS,
  },
  minimax: {
    name: 'MiniMax',
    variables: ['MINIMAX_API_KEY'],
    featured: ['MiniMax-M4'],
    load: async () => (await import('@earendil-works/pi-ai/providers/minimax.models')).MINIMAX_MODELS,
  },
  zai: {
    name: 'Z.AI',
    variables: ['ZAI_API_KEY'],
    featured: ['glm-5.4', 'glm-5.3-flash'],
    // The catalogue has the Coding Plan's address, whose terms allow only the tools that they list.
    addressFrom: () => 'https://api.z.ai/api/paas/v4',
    load: async () => (await import('@earendil-works/pi-ai/providers/zai.models')).ZAI_MODELS,
  },
  xiaomi: {
    name: 'Xiaomi',
    variables: ['XIAOMI_API_KEY'],
    featured: ['mimo-v2.6-pro', 'mimo-v2.6-flash'],
    load: async () => (await import('@earendil-works/pi-ai/providers/xiaomi.models')).XIAOMI_MODELS,
  },
  'ant-ling': {
    name: 'Ant Ling',
    variables: ['ANT_LING_API_KEY'],
    featured: ['Ling-3.2-flash'],
    load: async () => (await import('@earendil-works/pi-ai/providers/ant-ling.models')).ANT_LING_MODELS,
  },
  azure: {
    name: 'Azure',
    variables: ['AZURE_OPENAI_API_KEY'],
    featured: ['gpt-6.2-sol', 'gpt-6-luna'],
    reseller: true,
    addressFrom: (env) => env.AZURE_OPENAI_BASE_URL,
    load: async () => (await import('@earendil-works/pi-ai/providers/azure.models')).AZURE_MODELS,
  },
  'google-vertex': {
    name: 'Google Vertex AI',
    variables: ['GOOGLE_CLOUD_API_KEY'],
    cloud: true,
    featured: ['gemini-3.8-flash'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/google-vertex.models')).GOOGLE_VERTEX_MODELS,
  },
  groq: {
    name: 'Groq',
    variables: ['GROQ_API_KEY'],
    featured: ['openai/gpt-oss-120b'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/groq.models')).GROQ_MODELS,
  },
  cerebras: {
    name: 'Cerebras',
    variables: ['CEREBRAS_API_KEY'],
    featured: ['gpt-oss-120b'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/cerebras.models')).CEREBRAS_MODELS,
  },
  together: {
    name: 'Together',
    variables: ['TOGETHER_API_KEY'],
    featured: ['moonshotai/Kimi-K3.1-Pro', 'zai-org/GLM-5.3-Flash'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/together.models')).TOGETHER_MODELS,
  },
  fireworks: {
    name: 'Fireworks',
    variables: ['FIREWORKS_API_KEY'],
    featured: ['accounts/fireworks/models/kimi-k3p1-pro', 'accounts/fireworks/models/glm-5p3-flash'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/fireworks.models')).FIREWORKS_MODELS,
  },
  baseten: {
    name: 'Baseten',
    variables: ['BASETEN_API_KEY'],
    featured: ['moonshotai/Kimi-K3.1-Pro', 'zai-org/GLM-5.3-Flash'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/baseten.models')).BASETEN_MODELS,
  },
  nvidia: {
    name: 'NVIDIA',
    variables: ['NVIDIA_API_KEY'],
    featured: ['moonshotai/kimi-k3.1-pro'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/nvidia.models')).NVIDIA_MODELS,
  },
  'vercel-ai-gateway': {
    name: 'Vercel AI Gateway',
    variables: ['AI_GATEWAY_API_KEY'],
    featured: ['anthropic/claude-sonnet-5.6', 'anthropic/claude-haiku-5.5', 'openai/gpt-6.2-sol'],
    reseller: true,
    load: async () =>
      (await import('@earendil-works/pi-ai/providers/vercel-ai-gateway.models')).VERCEL_AI_GATEWAY_MODELS,
  },
  'qwen-token-plan': {
    name: 'Qwen Token Plan',
    variables: ['QWEN_TOKEN_PLAN_API_KEY'],
    featured: ['qwen4-max', 'qwen3.8-flash'],
    load: async () => (await import('@earendil-works/pi-ai/providers/qwen-token-plan.models')).QWEN_TOKEN_PLAN_MODELS,
  },
  'minimax-cn': {
    name: 'MiniMax CN',
    variables: ['MINIMAX_CN_API_KEY'],
    featured: ['MiniMax-M4'],
    load: async () => (await import('@earendil-works/pi-ai/providers/minimax-cn.models')).MINIMAX_CN_MODELS,
  },
  'zai-coding-cn': {
    name: 'Z.AI Coding CN',
    variables: ['ZAI_CODING_CN_API_KEY'],
    featured: ['glm-5.4'],
    load: async () => (await import('@earendil-works/pi-ai/providers/zai-coding-cn.models')).ZAI_CODING_CN_MODELS,
  },
  huggingface: {
    name: 'Hugging Face',
    variables: ['HF_TOKEN'],
    featured: ['moonshotai/Kimi-K3.1-Pro', 'zai-org/GLM-5.3-Flash'],
    reseller: true,
    load: async () => (await import('@earendil-works/pi-ai/providers/huggingface.models')).HUGGINGFACE_MODELS,
  },
  'amazon-bedrock': {
    name: 'Amazon Bedrock',
    variables: ['AWS_BEARER_TOKEN_BEDROCK'],
    cloud: true,
    featured: [
      'global.anthropic.claude-sonnet-5-5',
      'global.anthropic.claude-haiku-5-5',
      'global.anthropic.claude-opus-5-5',
    ],
    reseller: true,
    addressFrom: (env) => env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME,
    load: async () => (await import('@earendil-works/pi-ai/providers/amazon-bedrock.models')).AMAZON_BEDROCK_MODELS,
  },
}

export const BUILT_IN_PROVIDERS: ReadonlyMap<string, BuiltInProvider> = new Map(Object.entries(PROVIDERS))

/** Credentials for models that we never use, and that commands must not see either. */
export const OTHER_KEY_VARIABLES = [
  'ANTHROPIC_AUTH_TOKEN',
  'ANTHROPIC_OAUTH_TOKEN',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'GOOGLE_GENERATIVE_AI_API_KEY',
  'OPENCODE_API_KEY',
]
