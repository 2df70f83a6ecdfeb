//! `#[derive(Data)]`. Use it through `mrhost-plugin-api`.

mod names;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{DataEnum, DeriveInput, Error, Fields, GenericParam, parse_macro_input, parse_quote};

/// Makes a struct or an enum a key or a value. It sorts by its variants and fields as declared, and
/// prints as its fields with tabs between them, after the variant's name for an enum.
///
/// Explicit discriminants must increase, or this order would differ from that of `#[derive(Ord)]`.
///
/// A field's name is that of its column in a table. `#[data(rename = "Order ID")]` gives a field or
/// a variant another name.
#[proc_macro_derive(Data, attributes(data))]
pub fn derive_data(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// The bodies of `Data`'s items.
struct Bodies {
    width: TokenStream,
    signature: TokenStream,
    schema: TokenStream,
    /// Arms of a `match self`.
    encode: TokenStream,
    decode: TokenStream,
}

fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    names::reject_attribute(&input.attrs)?;
    let Bodies { width, signature, schema, encode, decode } = match &input.data {
        syn::Data::Struct(data) => derive_fields(&quote!(#name), &data.fields, &quote!())?,
        syn::Data::Enum(data) if (1..=256).contains(&data.variants.len()) => {
            derive_variants(name, data)?
        }
        _ => {
            return Err(Error::new_spanned(
                name,
                "expected a struct, or an enum of 1 to 256 variants",
            ));
        }
    };
    reject_recursive_type(&input)?;
    let discriminants = check_discriminants(&input)?;
    let owned = implement_owned(&input);
    let borrowed_arguments =
        Vec::from_iter(input.generics.params.iter_mut().map(|param| match param {
            GenericParam::Lifetime(_) => quote!('__at),
            GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
            GenericParam::Type(syn::TypeParam { ident, bounds, .. }) => {
                bounds.push(parse_quote!(__data::Data));
                quote!(<#ident as __data::Data>::At<'__at>)
            }
        }));
    let (params, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        const _: () = {
            use ::mrhost_plugin_api::data as __data;

            #discriminants
            #owned

            #[automatically_derived]
            impl #params __data::Data for #name #arguments #bounds {
                type At<'__at> = #name<#(#borrowed_arguments),*>;
                const WIDTH: ::core::option::Option<usize> = #width;

                fn signature() -> ::std::string::String {
                    // Evaluating it rejects types that contain each other.
                    let _ = const { <Self as __data::Data>::WIDTH };
                    #signature
                }

                fn schema() -> ::std::string::String {
                    let _ = const { <Self as __data::Data>::WIDTH };
                    #schema
                }

                #[inline(always)]
                fn encode(&self, __out: &mut impl __data::Encoder, __last: bool) {
                    match self { #encode }
                }

                #[inline(always)]
                fn decode<'__at>(
                    __input: &mut __data::Decoder<'__at>,
                    __last: bool,
                ) -> ::mrhost_plugin_api::Result<Self::At<'__at>> {
                    ::core::result::Result::Ok(#decode)
                }
            }
        };
    })
}

/// A recursive type's signature would be infinite.
fn reject_recursive_type(input: &DeriveInput) -> syn::Result<()> {
    let fields = match &input.data {
        syn::Data::Struct(data) => Vec::from_iter(&data.fields),
        syn::Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        syn::Data::Union(_) => Vec::new(),
    };
    match fields.iter().find(|field| contains_type_name(field.ty.to_token_stream(), &input.ident)) {
        Some(field) => {
            let message = "a key or a value cannot contain itself; refer to the other by an id";
            Err(Error::new_spanned(&field.ty, message))
        }
        None => Ok(()),
    }
}

/// Whether `tokens` contain `name` or `Self`, other than as a part of a longer path.
fn contains_type_name(tokens: TokenStream, name: &syn::Ident) -> bool {
    let tokens = Vec::from_iter(tokens);
    let is_colon = |index| matches!(tokens.get(index), Some(TokenTree::Punct(punct)) if punct.as_char() == ':');
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => contains_type_name(group.stream(), name),
        TokenTree::Ident(ident) => {
            (ident == name || ident == "Self")
                && !is_colon(index.wrapping_sub(1))
                && !is_colon(index + 1)
        }
        _ => false,
    })
}

/// `Owned`, for a type that has no lifetime.
fn implement_owned(input: &DeriveInput) -> Option<TokenStream> {
    let (name, mut generics) = (&input.ident, input.generics.clone());
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(__data::Owned)));
    // With `for`, a type that is not `Clone` gets no impl and no error.
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'__a> Self: ::core::clone::Clone));
    let (params, arguments, bounds) = generics.split_for_impl();
    let implementation = quote! {
        #[automatically_derived]
        impl #params __data::Owned for #name #arguments #bounds {}
    };
    generics.lifetimes().next().is_none().then_some(implementation)
}

/// Items that compile only if an enum's discriminants are in the order of its declaration.
fn check_discriminants(input: &DeriveInput) -> syn::Result<TokenStream> {
    let syn::Data::Enum(DataEnum { variants, .. }) = &input.data else { return Ok(quote!()) };
    let Some((_, discriminant)) = variants.iter().find_map(|variant| variant.discriminant.as_ref())
    else {
        return Ok(quote!());
    };
    if variants.iter().any(|variant| !variant.fields.is_empty()) {
        let message = "`Data` sorts variants as they are declared; remove their discriminants";
        return Err(Error::new_spanned(discriminant, message));
    }
    let name = &input.ident;
    let checks = variants.iter().zip(variants.iter().skip(1)).map(|(first, second)| {
        let (first, second) = (&first.ident, &second.ident);
        let message = format!(
            "`Data` sorts variants as they are declared; move `{second}` before `{first}`, \
             as its discriminant is less"
        );
        quote!(
            const _: () = assert!((#name::#first as i128) < #name::#second as i128, #message);
        )
    });
    Ok(checks.collect())
}

/// For a struct, or for one variant, whose encoding starts with `put_tag`.
fn derive_fields(
    path: &TokenStream,
    fields: &Fields,
    put_tag: &TokenStream,
) -> syn::Result<Bodies> {
    let members = Vec::from_iter(fields.members());
    let types = Vec::from_iter(fields.iter().map(|field| &field.ty));
    let bindings = Vec::from_iter((0..fields.len()).map(|index| format_ident!("__field{index}")));
    let last = (1..=fields.len())
        .map(|position| if position == fields.len() { quote!(__last) } else { quote!(false) });
    let last = Vec::from_iter(last);
    let prefixes = names::get_field_prefixes(fields)?;
    Ok(Bodies {
        width: quote!(__data::total_width(&[#(<#types as __data::Data>::WIDTH),*])),
        signature: quote!(__data::tuple_signature(&[#(<#types as __data::Data>::signature()),*])),
        schema: quote! {
            __data::tuple_signature(&[
                #(::std::format!("{}{}", #prefixes, <#types as __data::Data>::schema())),*
            ])
        },
        encode: quote! {
            #path { #(#members: #bindings),* } => {
                #put_tag
                #(__data::Data::encode(#bindings, __out, #last);)*
            }
        },
        decode: quote!(#path { #(#members: <#types as __data::Data>::decode(__input, #last)?),* }),
    })
}

fn derive_variants(name: &syn::Ident, data: &DataEnum) -> syn::Result<Bodies> {
    let (mut signatures, mut encode, mut decode) = (Vec::new(), quote!(), quote!());
    let (mut widths, mut schemas) = (Vec::new(), Vec::new());
    let labels = names::get_variant_names(data)?;
    for ((variant, label), tag) in data.variants.iter().zip(labels).zip(0..=u8::MAX) {
        let ident = &variant.ident;
        let put_tag = quote!(__data::Data::encode(&#tag, __out, false););
        let bodies = derive_fields(&quote!(#name::#ident), &variant.fields, &put_tag)?;
        let (signature, schema, build) = (bodies.signature, bodies.schema, bodies.decode);
        signatures.push(quote!(::std::format!("{}{}", #label, #signature)));
        schemas.push(quote!(::std::format!("{}{}", #label, #schema)));
        widths.push(bodies.width);
        encode.extend(bodies.encode);
        decode.extend(quote!(#tag => #build,));
    }
    Ok(Bodies {
        width: quote!(__data::varying_width(&[#(#widths),*])),
        signature: quote!(::std::format!("enum{{{}}}", [#(#signatures),*].join(","))),
        schema: quote!(::std::format!("enum{{{}}}", [#(#schemas),*].join(","))),
        encode,
        decode: quote! {
            match <u8 as __data::Data>::decode(__input, false)? {
                #decode
                #[allow(unreachable_patterns)]
                _ => return ::core::result::Result::Err(__data::Decoder::malformed()),
            }
        },
    })
}
