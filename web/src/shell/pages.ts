import {
  BookOpen,
  Brain,
  CalendarClock,
  ChartColumn,
  HardDrive,
  House,
  Library,
  MessageCircle,
  Network,
  Palette,
  Scale,
  ScrollText,
  Settings,
  SquareTerminal,
  type LucideIcon,
} from "lucide-preact";
import type { FunctionComponent } from "preact";
import { HomePage } from "../home/HomePage";
import type { Feature } from "../state/hub";
import { isRemote } from "../state/machine";
import { lazy } from "../ui/lazy";

export const GROUPS = ["Oversight", "What agents know", "This hub"] as const;

export interface Listed {
  path: string;
  title: string;
  icon: LucideIcon;
  View: FunctionComponent;
  /** Its place under More. A daily page has none. */
  group?: (typeof GROUPS)[number];
  /** The page joins the sidebar once this is in use. */
  feature?: Feature;
  /** A link does not carry what this page asks for. */
  localOnly?: true;
}

const ALL: Listed[] = [
  { path: "/", title: "Home", icon: House, View: HomePage },
  {
    path: "/workers",
    title: "Workers",
    icon: Network,
    View: lazy(async () => (await import("../workers/WorkersPage")).WorkersPage),
  },
  {
    path: "/schedules",
    title: "Schedules",
    icon: CalendarClock,
    View: lazy(async () => (await import("../schedules/SchedulesPage")).SchedulesPage),
  },
  {
    path: "/continue",
    title: "Continue",
    icon: SquareTerminal,
    View: lazy(async () => (await import("../pages/ContinuePage")).ContinuePage),
  },
  {
    path: "/chat",
    title: "Chat",
    group: "This hub",
    icon: MessageCircle,
    localOnly: true,
    View: lazy(async () => (await import("../chat/ChatPage")).ChatPage),
  },
  {
    path: "/library",
    title: "Library",
    group: "What agents know",
    icon: Library,
    View: lazy(async () => (await import("../library/LibraryPage")).LibraryPage),
  },
  {
    path: "/memory",
    title: "Memory",
    group: "What agents know",
    icon: Brain,
    feature: "memory",
    View: lazy(async () => (await import("../memory/MemoryPage")).MemoryPage),
  },
  {
    path: "/style",
    title: "Style guide",
    group: "What agents know",
    icon: Palette,
    feature: "style",
    View: lazy(async () => (await import("../style/StylePage")).StylePage),
  },
  {
    path: "/playbooks",
    title: "Playbooks",
    group: "What agents know",
    icon: BookOpen,
    View: lazy(async () => (await import("../workers/PlaybooksPage")).PlaybooksPage),
  },
  {
    path: "/rules",
    title: "Rules",
    group: "Oversight",
    icon: Scale,
    View: lazy(async () => (await import("../rules/RulesPage")).RulesPage),
  },
  {
    path: "/audit",
    title: "Audit",
    group: "Oversight",
    icon: ScrollText,
    View: lazy(async () => (await import("../pages/AuditPage")).AuditPage),
  },
  {
    path: "/usage",
    title: "Usage",
    group: "Oversight",
    icon: ChartColumn,
    View: lazy(async () => (await import("../pages/UsagePage")).UsagePage),
  },
  {
    path: "/storage",
    title: "Storage",
    group: "This hub",
    icon: HardDrive,
    View: lazy(async () => (await import("../storage/StoragePage")).StoragePage),
  },
  {
    path: "/settings",
    title: "Settings",
    icon: Settings,
    View: lazy(async () => (await import("../pages/SettingsPage")).SettingsPage),
  },
];

/** Those in the sidebar and the palette. */
export const PAGES = ALL.filter((page) => !(isRemote && page.localOnly));
