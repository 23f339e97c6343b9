"""The paths of an invoice's values in each XML syntax. Paths that are separated by spaces are tried in turn."""

_SELLER = "AccountingSupplierParty/Party"
_BUYER = "AccountingCustomerParty/Party"
_UBL = {
    "namespace": "urn:oasis:names:specification:ubl",
    "profile": "CustomizationID",
    "number": "ID",
    "issueDate": "IssueDate",
    "dueDate": "DueDate PaymentMeans/PaymentDueDate PaymentTerms/PaymentDueDate",
    "typeCode": "InvoiceTypeCode CreditNoteTypeCode",
    "refersTo": "BillingReference/InvoiceDocumentReference/ID",
    "currency": "DocumentCurrencyCode",
    "seller": f"{_SELLER}/PartyLegalEntity/RegistrationName {_SELLER}/PartyName/Name",
    "buyer": f"{_BUYER}/PartyLegalEntity/RegistrationName {_BUYER}/PartyName/Name",
    "taxIds": f"{_SELLER}/PartyTaxScheme",
    "buyerTaxIds": f"{_BUYER}/PartyTaxScheme",
    "taxId": "CompanyID",
    "taxScheme": "TaxScheme/ID",
    "agentVatId": "TaxRepresentativeParty/PartyTaxScheme/CompanyID",
    "net": "LegalMonetaryTotal/TaxExclusiveAmount",
    "tax": "TaxTotal/TaxAmount",
    "gross": "LegalMonetaryTotal/TaxInclusiveAmount",
    "prepaid": "LegalMonetaryTotal/PrepaidAmount",
    "rounding": "LegalMonetaryTotal/PayableRoundingAmount",
    "due": "LegalMonetaryTotal/PayableAmount",
    "thirdParty": "PrepaidPayment/PaidAmount",
    "charges": "LegalMonetaryTotal/ChargeTotalAmount",
    "allowances": "LegalMonetaryTotal/AllowanceTotalAmount",
    "iban": "PaymentMeans/PayeeFinancialAccount/ID",
    "reference": "PaymentMeans/PaymentID",
    "means": "PaymentMeans/PaymentMeansCode",
    "terms": "PaymentTerms/Note",
    "vat": "TaxTotal/TaxSubtotal",
    "vatRate": "TaxCategory/Percent Percent",
    "vatNet": "TaxableAmount",
    "vatTax": "TaxAmount",
    "vatCategory": "TaxCategory/ID",
    "lines": "InvoiceLine CreditNoteLine",
    "name": "Item/Name Item/Description",
    "quantity": "InvoicedQuantity CreditedQuantity",
    "price": "Price/PriceAmount",
    "lineNet": "LineExtensionAmount",
    "lineRate": "Item/ClassifiedTaxCategory/Percent",
}


def _cross_industry(namespace: str, document: str, trade: str, header: str, line: str, sums: str) -> dict[str, str]:
    """The paths for CII and for ZUGFeRD 1, which is an earlier CII with other names for the same groups."""
    agreement, settlement = f"{trade}/Applicable{header}TradeAgreement", f"{trade}/Applicable{header}TradeSettlement"
    totals, terms = (
        f"{settlement}/SpecifiedTradeSettlement{sums}MonetarySummation",
        f"{settlement}/SpecifiedTradePaymentTerms",
    )
    line_settlement = f"Specified{line}TradeSettlement"
    return {
        "namespace": namespace,
        "profile": "ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter/ID",
        "number": f"{document}/ID",
        "issueDate": f"{document}/IssueDateTime/DateTimeString {document}/IssueDateTime",
        "dueDate": f"{terms}/DueDateDateTime/DateTimeString",
        "typeCode": f"{document}/TypeCode",
        "refersTo": f"{settlement}/InvoiceReferencedDocument/IssuerAssignedID",
        "currency": f"{settlement}/InvoiceCurrencyCode",
        "seller": f"{agreement}/SellerTradeParty/Name",
        "buyer": f"{agreement}/BuyerTradeParty/Name",
        "taxIds": f"{agreement}/SellerTradeParty/SpecifiedTaxRegistration",
        "buyerTaxIds": f"{agreement}/BuyerTradeParty/SpecifiedTaxRegistration",
        "taxId": "ID",
        "agentVatId": f"{agreement}/SellerTaxRepresentativeTradeParty/SpecifiedTaxRegistration/ID",
        "net": f"{totals}/TaxBasisTotalAmount",
        "tax": f"{totals}/TaxTotalAmount",
        "gross": f"{totals}/GrandTotalAmount",
        "prepaid": f"{totals}/TotalPrepaidAmount",
        "rounding": f"{totals}/RoundingAmount",
        "due": f"{totals}/DuePayableAmount",
        "charges": f"{totals}/ChargeTotalAmount",
        "allowances": f"{totals}/AllowanceTotalAmount",
        "iban": f"{settlement}/SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/IBANID",
        "reference": f"{settlement}/PaymentReference",
        "means": f"{settlement}/SpecifiedTradeSettlementPaymentMeans/TypeCode",
        "terms": f"{terms}/Description",
        "discounts": f"{terms}/ApplicableTradePaymentDiscountTerms",
        "discountPercent": "CalculationPercent",
        "discountDays": "BasisPeriodMeasure",
        "discountBase": "BasisAmount",
        "discountFrom": "BasisDateTime/DateTimeString",
        "vat": f"{settlement}/ApplicableTradeTax",
        "vatRate": "RateApplicablePercent ApplicablePercent",
        "vatNet": "BasisAmount",
        "vatTax": "CalculatedAmount",
        "vatCategory": "CategoryCode",
        "lines": f"{trade}/IncludedSupplyChainTradeLineItem",
        "name": "SpecifiedTradeProduct/Name AssociatedDocumentLineDocument/IncludedNote/Content",
        "status": "AssociatedDocumentLineDocument/LineStatusReasonCode",
        "quantity": f"Specified{line}TradeDelivery/BilledQuantity",
        "price": f"Specified{line}TradeAgreement/NetPriceProductTradePrice/ChargeAmount",
        "lineNet": f"{line_settlement}/SpecifiedTradeSettlement{sums and 'Line'}MonetarySummation/LineTotalAmount",
        "lineRate": " ".join(f"{line_settlement}/ApplicableTradeTax/{n}ApplicablePercent" for n in ("Rate", "")),
    }


SYNTAXES = {
    "Invoice": _UBL,
    "CreditNote": _UBL,
    "CrossIndustryInvoice": _cross_industry(
        "urn:un:unece:uncefact", "ExchangedDocument", "SupplyChainTradeTransaction", "Header", "Line", "Header"
    ),
    "CrossIndustryDocument": _cross_industry(
        "urn:ferd", "HeaderExchangedDocument", "SpecifiedSupplyChainTradeTransaction", "SupplyChain", "SupplyChain", ""
    ),
}
"""By the name of the root element."""
