import { ChartColumn, House, ScrollText, Settings, SquareTerminal } from "lucide-preact";
import { HomePage } from "../home/HomePage";
import { AuditPage } from "../pages/AuditPage";
import { ContinuePage } from "../pages/ContinuePage";
import { SettingsPage } from "../pages/SettingsPage";
import { UsagePage } from "../pages/UsagePage";

/** Those in the sidebar and the palette. */
export const PAGES = [
  { path: "/", title: "Home", icon: House, View: HomePage },
  { path: "/continue", title: "Continue", icon: SquareTerminal, View: ContinuePage },
  { path: "/audit", title: "Audit", icon: ScrollText, View: AuditPage },
  { path: "/usage", title: "Usage", icon: ChartColumn, View: UsagePage },
  { path: "/settings", title: "Settings", icon: Settings, View: SettingsPage },
];
