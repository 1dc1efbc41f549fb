//! What each file of a crate defines and refers to, without its tests.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Item, UseTree, Visibility,
    visit::{self, Visit},
};

/// The segments of a path. A module's are counted from the crate's root.
type Segments = Vec<String>;

pub struct SourceTree {
    modules: BTreeMap<Segments, Module>,
}

/// What one module says, with each file's name relative to `src`.
#[derive(Default)]
pub struct Facts {
    pub file: String,
    /// Each other file that it imports from, with the name of one item from there.
    pub imports: BTreeMap<String, String>,
    /// Paths into other crates, such as `std::fs::read`, and names such as `f64`.
    pub external: BTreeSet<String>,
    /// The types that it has an inherent `impl` of, by their full paths.
    pub implemented: BTreeSet<String>,
    pub has_async: bool,
}

#[derive(Default)]
struct Module {
    file: String,
    defined: BTreeSet<String>,
    /// The names that `use` brings in, re-exports included.
    used: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// The paths in its code and in its private `use` items.
    mentioned: BTreeSet<Segments>,
    implemented: Vec<Segments>,
    has_async: bool,
}

enum Target {
    Module(Segments),
    Item { module: Segments, name: String },
    External(Segments),
}

/// More re-exports than this in a row are taken for a loop, such as `use a::a`.
const MAX_HOPS: usize = 8;

impl SourceTree {
    pub fn read(src: &Path) -> Self {
        let mut tree = Self { modules: BTreeMap::new() };
        tree.add_file(src, Vec::new(), "lib.rs");
        tree
    }

    pub fn facts(&self) -> Vec<Facts> {
        self.modules.keys().map(|path| self.facts_of(path)).collect()
    }

    fn add_file(&mut self, src: &Path, path: Segments, file: &str) {
        let text = fs::read_to_string(src.join(file)).unwrap();
        let parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.add_module(src, path, file, &parsed.items);
    }

    fn add_module(&mut self, src: &Path, path: Segments, file: &str, items: &[Item]) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items.iter().filter(|item| !is_test(attributes(item))) {
            let Item::Mod(child) = item else {
                module.defined.extend(defined_name(item));
                module.visit_item(item);
                continue;
            };
            let child_path = joined(&path, &[child.ident.to_string()]);
            let stem = child_path.join("/");
            if let Some((_, items)) = &child.content {
                self.add_module(src, child_path, file, items);
            } else if src.join(format!("{stem}.rs")).exists() {
                self.add_file(src, child_path, &format!("{stem}.rs"));
            } else {
                self.add_file(src, child_path, &format!("{stem}/mod.rs"));
            }
        }
        self.modules.insert(path, module);
    }

    fn facts_of(&self, path: &Segments) -> Facts {
        let module = &self.modules[path];
        let mut facts =
            Facts { file: module.file.clone(), has_async: module.has_async, ..Facts::default() };
        for mentioned in &module.mentioned {
            match self.resolve(path, mentioned, false, 0) {
                Target::Item { module, name } if self.modules[&module].file != facts.file => {
                    facts.imports.insert(self.modules[&module].file.clone(), name);
                }
                Target::External(segments) => {
                    facts.external.insert(segments.join("::"));
                }
                Target::Item { .. } | Target::Module(_) => {}
            }
        }
        for implemented in &module.implemented {
            if let Target::Item { module, name } = self.resolve(path, implemented, false, 0) {
                facts.implemented.insert(joined(&module, &[name]).join("::"));
            }
        }
        facts
    }

    /// Follows `path`, as written in the module `from`, to its definition. A module and a function
    /// may share a name, so `is_prefix` says whether more segments follow.
    fn resolve(&self, from: &Segments, path: &[String], is_prefix: bool, hops: usize) -> Target {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let rest = &path[index + 1..];
            match segment.as_str() {
                "crate" => module.clear(),
                "self" => {}
                "super" => module.truncate(module.len() - 1),
                name => match self.look_up(&module, name, is_prefix || !rest.is_empty(), hops) {
                    Some(Target::Module(next)) => module = next,
                    Some(Target::External(start)) => return Target::External(joined(&start, rest)),
                    Some(item) => return item,
                    None if index == 0 => return Target::External(path.to_vec()),
                    // A macro defines it, as `derive(CustomResource)` does a resource.
                    None => return Target::Item { module, name: name.to_owned() },
                },
            }
        }
        Target::Module(module)
    }

    fn look_up(&self, path: &Segments, name: &str, is_prefix: bool, hops: usize) -> Option<Target> {
        if hops > MAX_HOPS {
            return None;
        }
        let module = &self.modules[path];
        let child = joined(path, &[name.to_owned()]);
        let has_child = self.modules.contains_key(&child);
        if has_child && is_prefix {
            return Some(Target::Module(child));
        }
        let is_type = name.starts_with(char::is_uppercase);
        if module.defined.contains(name) && (is_type || !is_prefix) {
            return Some(Target::Item { module: path.clone(), name: name.to_owned() });
        }
        if let Some(used) = module.used.get(name) {
            return Some(self.resolve(path, used, is_prefix, hops + 1));
        }
        if has_child {
            return Some(Target::Module(child));
        }
        module.globs.iter().find_map(|glob| match self.resolve(path, glob, true, hops + 1) {
            Target::Module(source) => self.look_up(&source, name, is_prefix, hops + 1),
            _ => None,
        })
    }
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, is_import: bool) {
        let (original, name) = match tree {
            UseTree::Path(path) => {
                self.add_use(&joined(prefix, &[path.ident.to_string()]), &path.tree, is_import);
                return;
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(prefix, tree, is_import);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.globs.push(prefix.to_vec());
                return;
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let path = if original == "self" {
            prefix.to_vec()
        } else {
            joined(prefix, &[original.to_string()])
        };
        if is_import {
            self.mentioned.insert(path.clone());
        }
        self.used.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }

    /// A macro's arguments have no fixed syntax, so every `a::b` among them is taken for a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':') {
                colons += 1;
                continue;
            }
            if std::mem::take(&mut colons) != 2 {
                path.clear();
            }
            match token {
                TokenTree::Ident(ident) => {
                    self.has_async |= ident == "async";
                    path.push(ident.to_string());
                    self.mentioned.insert(path.clone());
                }
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                _ => path.clear(),
            }
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree, matches!(item.vis, Visibility::Inherited));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(implemented)) = (&item.trait_, &*item.self_ty) {
            self.implemented.push(segments(&implemented.path));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_test(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentioned.insert(segments(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.has_async |= signature.asyncness.is_some();
        visit::visit_signature(self, signature);
    }

    fn visit_expr_async(&mut self, block: &syn::ExprAsync) {
        self.has_async = true;
        visit::visit_expr_async(self, block);
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn joined(start: &[String], rest: &[String]) -> Segments {
    [start, rest].concat()
}

fn segments(path: &syn::Path) -> Segments {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg")
            && attribute.parse_args::<syn::Ident>().is_ok_and(|condition| condition == "test")
    })
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn defined_name(item: &Item) -> Option<String> {
    let ident = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(ident.to_string())
}
